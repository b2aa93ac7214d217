package registry

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// published runs a script, and returns the versions afterwards by subject.
func published(t *testing.T, db *pgtest.DB, script string) map[string]*Version {
	t.Helper()
	db.Exec(t, script)
	snap := db.Snapshot(t, "app")
	captured, versions := Capture(snap, nil, pattern.Filter{}), map[string]*Version{}
	if captured.Locked != nil {
		t.Fatalf("locked: %v", captured.Locked)
	}
	for _, v := range captured.Versions {
		var err error
		if versions[v.Subject.String()], err = Parse(v.Encode()); err != nil {
			t.Fatalf("%v in\n%s", err, v.Encode())
		}
	}
	return versions
}

// judged returns the verdict on the last of the versions.
func judged(mode Mode, versions ...*Version) Verdict {
	s := Subject{Name: versions[0].Subject, Settings: Settings{Mode: mode, Unshared: true}, Versions: versions[:len(versions)-1]}
	return s.Judge(versions[len(versions)-1])
}

func rulesOf(v Verdict) string {
	var rules []string
	for _, c := range v.Conflicts {
		rules = append(rules, string(c.Rule))
	}
	slices.Sort(rules)
	return fmt.Sprint(slices.Compact(rules))
}

const samplePath = "testdata/version-v1.json"

func sample(t testing.TB) (*Version, string) {
	t.Helper()
	data, err := os.ReadFile(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	v, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return v, string(data)
}
