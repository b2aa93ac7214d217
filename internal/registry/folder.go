package registry

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/textfile"
)

// ErrNoRegistry says that a folder is missing or empty.
var ErrNoRegistry = errors.New("there is no registry")

// Registry is a folder as it was read.
type Registry struct {
	Dir string
	// Default is the mode of subjects that have none of their own.
	Default Mode
	// Subjects are those that could be read, sorted by name.
	Subjects []*Subject
	// Faults has an error for each of the others, by the name of its folder.
	Faults map[string]error
}

var (
	plainName = regexp.MustCompile(`^[a-z0-9_]+$`)
	notPlain  = regexp.MustCompile(`[^a-z0-9_]+`)
	// device matches the names that Windows reserves, whatever follows a dot.
	device      = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)
	versionFile = regexp.MustCompile(`(?i)^v?(\d{1,9})(\D.*)?\.json$`)
)

// Folder returns the name of a subject's folder, which is safe on every file
// system and differs from all others in more than letter case.
func Folder(subject catalog.Name) string {
	if plainName.MatchString(subject.Schema) && plainName.MatchString(subject.Name) && !device.MatchString(subject.Schema) && subject.String() != settingsFile {
		return subject.Schema + "." + subject.Name
	}
	sum := sha256.Sum256([]byte(subject.Schema + "\x00" + subject.Name))
	return fmt.Sprintf("%.80s-%x", notPlain.ReplaceAllString(strings.ToLower(subject.Schema+"_"+subject.Name), "_"), sum[:6])
}

func fileName(number int) string { return fmt.Sprintf("%04d.json", number) }

// Path returns where a version is, or would be, kept.
func (r *Registry) Path(subject catalog.Name, number int) string {
	return filepath.Join(r.Dir, Folder(subject), fileName(number))
}

// SettingsPath returns the file that decides a subject's mode.
func (r *Registry) SettingsPath(subject catalog.Name) string {
	own := filepath.Join(r.Dir, Folder(subject), settingsFile)
	if _, err := os.Stat(own); err == nil {
		return own
	}
	return filepath.Join(r.Dir, settingsFile)
}

// visible lists a folder without hidden files, such as .git and unfinished writes.
func visible(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") }), err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Load reads a registry. A subject that is damaged is among its Faults. With
// [ErrNoRegistry] it returns an empty one, to which versions can be added.
func Load(dir string) (*Registry, error) {
	r := &Registry{Dir: dir, Default: Backward, Faults: map[string]error{}}
	entries, err := visible(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	path := filepath.Join(dir, settingsFile)
	settings, err := readSettings(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return filepath.Ext(e.Name()) != ".md" }):
		return r, fmt.Errorf("%w in %s", ErrNoRegistry, dir)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is not a registry: it has other files, and no %s", dir, settingsFile)
	case err != nil:
		return nil, err
	case settings.Unshared:
		return nil, fmt.Errorf("%s: %s belongs in the %s of each subject that no other team reads", path, unsharedKey, settingsFile)
	}
	r.Default = cmp.Or(settings.Mode, r.Default)
	for _, entry := range entries {
		if folder := filepath.Join(dir, entry.Name()); entry.IsDir() || isDir(folder) {
			if s, err := r.loadSubject(folder); err != nil {
				r.Faults[entry.Name()] = err
			} else if s != nil {
				r.Subjects = append(r.Subjects, s)
			}
		}
	}
	slices.SortFunc(r.Subjects, func(a, b *Subject) int { return a.Name.Compare(b.Name) })
	return r, nil
}

// loadSubject returns nil for a folder that holds nothing of a registry's.
func (r *Registry) loadSubject(folder string) (*Subject, error) {
	entries, err := visible(folder)
	if err != nil {
		return nil, err
	}
	s, paths, hasSettings := &Subject{}, map[int]string{}, false
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch m := versionFile.FindStringSubmatch(entry.Name()); {
		case entry.Name() == settingsFile:
			if s.Settings, err = readSettings(path); err != nil {
				return nil, err
			}
			hasSettings = true
		case m != nil:
			number, _ := strconv.Atoi(m[1])
			if other := paths[number]; other != "" {
				return nil, fmt.Errorf("%s and %s are both version %d; %s", other, entry.Name(), number, addAgain)
			}
			paths[number] = path
		case slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(entry.Name()))):
			return nil, fmt.Errorf("%s is neither %s nor a version, such as %s", path, settingsFile, fileName(1))
		}
	}
	if len(paths) == 0 && !hasSettings {
		return nil, nil
	}
	for number := 1; number <= max(len(paths), 1); number++ {
		if paths[number] == "" {
			return nil, fmt.Errorf("%s is missing; versions count from 1 with no gap, so restore it from version control", filepath.Join(folder, fileName(number)))
		}
		v, err := readVersion(paths[number], number)
		if err != nil {
			return nil, err
		}
		s.Name, s.Versions = v.Subject, append(s.Versions, v)
	}
	s.Mode = cmp.Or(s.Mode, r.Default)
	return s, nil
}

func readVersion(path string, number int) (*Version, error) {
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	switch v, err := Parse([]byte(text)); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case v.Number != number:
		return nil, fmt.Errorf("%s was added as version %d, so it was never judged in this place; delete it, and run schemalag registry add again", path, v.Number)
	case Folder(v.Subject) != filepath.Base(filepath.Dir(path)):
		return nil, fmt.Errorf("%s is a version of %s, whose folder is %s", path, v.Subject, Folder(v.Subject))
	default:
		return v, nil
	}
}

// Subject returns the subject of that name. One that is not registered has no versions.
func (r *Registry) Subject(name catalog.Name) *Subject {
	if i, ok := slices.BinarySearchFunc(r.Subjects, name, func(s *Subject, n catalog.Name) int { return s.Name.Compare(n) }); ok {
		return r.Subjects[i]
	}
	return &Subject{Name: name, Settings: Settings{Mode: r.Default}}
}

// Damage returns the faults in the order of their folders.
func (r *Registry) Damage() (faults []string) {
	for _, folder := range slices.Sorted(maps.Keys(r.Faults)) {
		faults = append(faults, r.Faults[folder].Error())
	}
	return faults
}
