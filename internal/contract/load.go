package contract

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/registry"
	"github.com/schemalag/schemalag/internal/textfile"
)

// The limits on what is loaded at once.
const (
	maxFiles = 1000
	maxTotal = 16 << 20
	// maxVisited bounds the entries of the folders, contracts or not.
	maxVisited = 20_000
)

// Load reads files, and the contract files in folders and below them. A file
// that has a fault gives no contract, and does not keep the others from loading.
func Load(paths ...string) ([]*Contract, []Fault) {
	files, faults := list(paths)
	var contracts []*Contract
	first := map[[2]string]*Contract{}
	total := 0
	for _, file := range files {
		text, err := textfile.Read(file, MaxBytes)
		if err != nil {
			faults = append(faults, fileFault(file, err))
			continue
		}
		if total += len(text); total > maxTotal {
			return contracts, append(faults, fileFault(file, fmt.Errorf("the contracts together are larger than the limit of %d MiB; this and later files are not read", maxTotal>>20)))
		}
		c, wrong := parse(file, text, nowhere)
		if faults = append(faults, wrong...); c == nil {
			continue
		}
		id := [2]string{c.ID, c.Version}
		if other := first[id]; other != nil {
			faults = append(faults, Fault{c.Place, fmt.Sprintf("version %.60q of the contract %.60q is already in %s", c.Version, c.ID, other.Place)})
			continue
		}
		contracts, first[id] = append(contracts, c), c
	}
	return contracts, faults
}

// LoadAll is [Load] for a command, which refuses all files if one has a fault.
func LoadAll(paths ...string) ([]*Contract, error) {
	const shown = 10
	contracts, faults := Load(paths...)
	if len(faults) == 0 {
		return contracts, nil
	}
	var lines []string
	for _, fault := range faults[:min(shown, len(faults))] {
		lines = append(lines, fault.Error())
	}
	if len(faults) > shown {
		lines = append(lines, fmt.Sprintf("and %d more, which schemalag contract lint shows", len(faults)-shown))
	}
	return nil, fmt.Errorf("a contract cannot be read: %s", strings.Join(lines, "; "))
}

// Stamp changes when what [Load] would read does. It opens no file.
func Stamp(paths ...string) string {
	files, faults := list(paths)
	h := sha256.New()
	_, _ = fmt.Fprintln(h, faults)
	for _, file := range files {
		_, _ = fmt.Fprintln(h, registry.StampOf(file))
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

func fileFault(file string, err error) Fault {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Fault{Place{File: file}, strings.TrimPrefix(err.Error(), file+": ")}
}

// listing finds files. It follows symbolic links, and takes each file and folder once.
type listing struct {
	files   []string
	faults  []Fault
	seen    map[string]bool
	visited int
}

func list(paths []string) ([]string, []Fault) {
	l := listing{seen: map[string]bool{}}
	for _, path := range paths {
		found := l.visit(path, true)
		switch {
		case len(l.files) > maxFiles:
			return nil, []Fault{fileFault(path, fmt.Errorf("more than the limit of %d contract files", maxFiles))}
		case l.visited > maxVisited:
			return nil, []Fault{fileFault(path, fmt.Errorf("more than %d files to look through; name the folder that has the contracts", maxVisited))}
		case !found:
			l.faults = append(l.faults, fileFault(path, errors.New("the folder has no file that ends in .yaml, .yml or .odcs.json")))
		}
	}
	return l.files, l.faults
}

// visit reports whether there is anything to say of the path. One that was named is read whatever it is called.
func (l *listing) visit(path string, named bool) (found bool) {
	if l.visited++; l.visited > maxVisited || len(l.files) > maxFiles {
		return false
	}
	wanted := named || slices.ContainsFunc([]string{".yaml", ".yml", ".odcs.json"}, func(end string) bool {
		return strings.HasSuffix(strings.ToLower(path), end)
	})
	info, err := os.Stat(path)
	switch {
	case err != nil && wanted:
		l.faults = append(l.faults, fileFault(path, err))
		return true
	case err != nil || !info.IsDir() && !named && (!wanted || !info.Mode().IsRegular()):
		return false
	case l.repeats(path):
		return named || !info.IsDir()
	case !info.IsDir():
		l.files = append(l.files, path)
		return true
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		l.faults, found = append(l.faults, fileFault(path, err)), true
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && l.visit(filepath.Join(path, entry.Name()), false) {
			found = true
		}
	}
	return found
}

func (l *listing) repeats(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	seen := l.seen[path]
	l.seen[path] = true
	return seen
}
