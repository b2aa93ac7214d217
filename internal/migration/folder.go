package migration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/textfile"
)

const (
	// maxEntries bounds the files and folders under a folder.
	maxEntries = 20_000
	maxLevels  = 16

	prismaFile = "migration.sql"
	upSuffix   = ".up.sql"
	downSuffix = ".down.sql"
)

// listing has the SQL files and programs under a folder, but not hidden ones.
type listing struct {
	root    string
	files   []string
	entries int
}

func (l *listing) walk(dir string, level int) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if l.entries += len(entries); l.entries > maxEntries || level > maxLevels {
		return fmt.Errorf("%s has more than the limit of %d files or %d levels; name the folder that holds the migrations", l.root, maxEntries, maxLevels)
	}
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		switch info, statErr := os.Stat(path); { // follows links
		case strings.HasPrefix(e.Name(), "."):
		case statErr == nil && info.IsDir():
			err = l.walk(path, level+1)
		case !isSQL(path) && languageOf(path) == "":
		case statErr == nil && !info.Mode().IsRegular():
			err = fmt.Errorf("%s is not a regular file", path)
		default:
			l.files = append(l.files, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// level is 0 for a file in the folder itself.
func (l listing) level(path string) int {
	relative, _ := filepath.Rel(l.root, path)
	return strings.Count(relative, string(filepath.Separator))
}

func (r *reader) folder(root string) error {
	l := listing{root: root}
	if err := l.walk(root, 0); err != nil {
		return err
	}
	order := r.numberedFolder
	if slices.ContainsFunc(l.files, func(path string) bool {
		name := filepath.Base(path)
		return flywayName.MatchString(name) && strings.Contains(name, "__")
	}) {
		order = r.flywayFolder
	}
	paths, err := order(l)
	if err != nil {
		return err
	}
	if len(paths) == 0 && r.After == "" {
		return fmt.Errorf("%s has no migration to run. %s", root, strings.Join(append(r.Notes, "Expected .sql files, or folders with a migration.sql"), " "))
	}
	for _, path := range paths {
		if err := r.file(path); err != nil {
			return err
		}
	}
	return nil
}

// numberedFolder returns the files of a folder that is not Flyway's, in order.
func (r *reader) numberedFolder(l listing) ([]string, error) {
	var files, folders, ups []entry
	var down, other []string
	for _, path := range l.files {
		name := filepath.Base(path)
		switch e := newEntry(path, name); {
		case !isSQL(name) && (e.version == "" || l.level(path) > 0 || strings.HasSuffix(name, "_test.go")):
		case strings.HasSuffix(name, downSuffix) || name == "down.sql":
			down = append(down, path)
		case l.level(path) == 1 && name == prismaFile:
			folders = append(folders, newEntry(path, filepath.Base(filepath.Dir(path))))
		case l.level(path) > 0:
			other = append(other, path)
		case strings.HasSuffix(name, upSuffix):
			ups = append(ups, e)
		default:
			files = append(files, e)
		}
	}
	t := psql
	for _, e := range files {
		if e.version != "" && isSQL(e.name) {
			text, _ := textfile.Read(e.path, MaxBytes) // An error shows when it is read in its turn.
			if t = toolOf(e.path, text); strings.TrimSpace(text) != "" {
				break
			}
		}
	}
	entries := slices.Concat(folders, ups, files)
	switch {
	case len(folders) > 0:
		t = prisma
	case len(ups) > 0:
		t = golangMigrate
	}
	r.folderTool = t
	var unversioned []string
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		ignored := t != psql && e.version == "" && filepath.Base(e.path) != prismaFile
		if ignored {
			unversioned = append(unversioned, e.path)
		}
		return ignored
	})
	if stray := slices.IndexFunc(entries, func(e entry) bool { return isSQL(e.path) && toolOf(e.path, "") != t }); stray >= 0 && (t == prisma || t == golangMigrate) {
		return nil, fmt.Errorf("%s is in a folder of %s migrations, but is not named as one; move it away, or name it alone", entries[stray].path, t)
	}
	r.leftOut("down migrations", down)
	r.leftOut("in subfolders", other)
	r.leftOut("not named as "+string(t)+" requires", unversioned)
	if t == prisma || t == dbmate {
		slices.SortStableFunc(entries, byName)
	} else {
		slices.SortStableFunc(entries, naturally)
	}
	entries, err := r.choose(l.root, entries, t != psql && t != prisma && t != sqlMigrate)
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = e.path
	}
	return paths, err
}

// leftOut notes files that are not part of the script.
func (r *reader) leftOut(why string, paths []string) {
	const few = 3
	switch {
	case len(paths) > few:
		r.note("Left out (%s): %s and %d more.", why, strings.Join(paths[:few], ", "), len(paths)-few)
	case len(paths) > 0:
		r.note("Left out (%s): %s.", why, strings.Join(paths, ", "))
	}
}
