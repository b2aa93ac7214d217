package registry

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
)

func TestFolderNamesAreSafeAndDistinct(t *testing.T) {
	safe, seen := regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]{0,126}$`), map[string]bool{}
	for _, parts := range [][2]string{
		{"public", "orders"}, {"public", "Orders"}, {"Public", "orders"}, {"a.b", "c"}, {"a", "b.c"}, {"..", ".."}, {"a", "../../b"},
		{"a", `b\c`}, {"a", "b "}, {"a", "b\n"}, {"a", "caf\u00e9"}, {"a", "cafe\u0301"}, {"aux", "b"}, {"settings", "yaml"},
		{strings.Repeat("A", 63), strings.Repeat("B", 63)},
	} {
		folder := Folder(catalog.Name{Schema: parts[0], Name: parts[1]})
		if !safe.MatchString(folder) || seen[folder] || strings.HasPrefix(folder, "aux.") || folder == settingsFile {
			t.Errorf("%q has the folder %q", parts, folder)
		}
		seen[folder] = true
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, dir string) *Registry {
	t.Helper()
	r, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// twoVersions returns a registry in which the sample was added, and then went.
func twoVersions(t *testing.T) (r *Registry, subject catalog.Name) {
	t.Helper()
	v, _ := sample(t)
	r, err := Load(filepath.Join(t.TempDir(), "new", "registry"))
	if !errors.Is(err, ErrNoRegistry) {
		t.Fatalf("got %v", err)
	}
	if err := r.Add([]Verdict{judged(None, v), judged(None, v, Gone(v.Subject))}); err != nil {
		t.Fatal(err)
	}
	return load(t, r.Dir), v.Subject
}

func TestAddReplacesNothing(t *testing.T) {
	r, subject := twoVersions(t)
	versions := r.Subject(subject).Versions
	if err := r.Add([]Verdict{judged(None, versions[1], versions[0])}); err == nil || !strings.Contains(err.Error(), "has just added that number") {
		t.Errorf("got %v", err)
	}
	left, _ := os.ReadDir(filepath.Dir(r.Path(subject, 1)))
	if s := load(t, r.Dir).Subject(subject); len(left) != 2 || !s.Latest().Gone || s.Mode != Backward {
		t.Errorf("got %+v in %v", s, left)
	}
}

func TestDamageIsNamed(t *testing.T) {
	v, _ := sample(t)
	second := string((&Version{Subject: v.Subject, Number: 2, Gone: true}).Encode())
	for _, c := range []struct{ file, text, want string }{
		{"0001.json", "", "0001.json is missing"},
		{"0004.json", second, "0003.json is missing"},
		{"0003.json", second, "was added as version 2"},
		{"0002-theirs.json", second, "are both version 2"},
		{"0002.json", "<<<<<<< HEAD\n" + second + "=======\n" + second + ">>>>>>> topic\n", "0002.json: line 1 has a merge conflict"},
		{"0002.json", strings.Replace(second, "orders", "users", 1), "whose folder is public.users"},
		{"settings.yml", "mode: FULL", "is neither settings.yaml"},
		{settingsFile, "mode: BACKWARDS", `settings.yaml:1: mode: there is no mode "BACKWARDS"`},
		{settingsFile, "moed: FULL", `did you mean "mode"`},
		{settingsFile, "unshared: maybe", "is not on or off"},
		{settingsFile, "mode: FULL\nmode: NONE", "already set on line 1"},
		{settingsFile, "\n", "settings.yaml is empty"},
		{settingsFile, "version: 2", "reads only version 1"},
		{settingsFile, "<<<<<<< HEAD\nmode: FULL\n=======\nmode: NONE\n>>>>>>> topic", "settings.yaml:1: a merge"},
	} {
		r, subject := twoVersions(t)
		path, before := filepath.Join(r.Dir, Folder(subject), c.file), StampOf(r.Dir)
		if write(t, path, c.text); c.text == "" {
			_ = os.Remove(path)
		}
		if r = load(t, r.Dir); len(r.Subjects) > 0 || len(r.Faults) != 1 || !strings.Contains(r.Damage()[0], c.want) || StampOf(r.Dir) == before {
			t.Errorf("%s: want %q, got %q", c.file, c.want, r.Damage())
		}
	}
}

func TestAnotherFolderIsNoRegistry(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "go.mod"), "module shop")
	if _, err := Load(dir); err == nil || errors.Is(err, ErrNoRegistry) {
		t.Errorf("got %v", err)
	}
	write(t, filepath.Join(dir, settingsFile), "unshared: true")
	if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), "each subject") {
		t.Errorf("got %v", err)
	}
}

func TestSettingsKeepComments(t *testing.T) {
	r, subject := twoVersions(t)
	path := filepath.Join(r.Dir, Folder(subject), settingsFile)
	write(t, path, "\ufeff# Billing reads this.\r\nMode: 'full-transitive'  # asked for in March\r\n")
	if got := load(t, r.Dir).Subject(subject).Settings; got != (Settings{Mode: FullTransitive}) {
		t.Errorf("got %+v", got)
	}
	if err := errors.Join(r.Set(subject, None, new(true)), r.SetDefault(Forward)); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	if r = load(t, r.Dir); string(text) != "# Billing reads this.\nMode: NONE  # asked for in March\nunshared: true\n" ||
		r.Subject(subject).Settings != (Settings{None, true}) || r.Subject(catalog.Name{}).Mode != Forward {
		t.Errorf("got %q", text)
	}
}
