package migration

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// entry is a migration in a folder.
type entry struct {
	path string
	// name is the file's, or its folder's for Prisma.
	name string
	// version has numbers, with dots or underscores between them. It may be empty.
	version string
}

var (
	number      = regexp.MustCompile(`\d+`)
	firstNumber = regexp.MustCompile(`^\d+`)
	versionText = regexp.MustCompile(`^[Vv]?\d+([._]\d+)*$`)
	namePart    = regexp.MustCompile(`\d+|\D`)
)

func newEntry(path, name string) entry { return entry{path, name, firstNumber.FindString(name)} }

func byName(a, b entry) int    { return strings.Compare(a.name, b.name) }
func byVersion(a, b entry) int { return compareVersions(a.version, b.version) }

// compareNumbers takes numbers of any length.
func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// compareVersions holds 1, 01 and 1.0 to be the same, as Flyway does.
func compareVersions(a, b string) int {
	parts := func(version string) []string {
		numbers := number.FindAllString(version, -1)
		for len(numbers) > 1 && compareNumbers(numbers[len(numbers)-1], "0") == 0 {
			numbers = numbers[:len(numbers)-1]
		}
		return numbers
	}
	return slices.CompareFunc(parts(a), parts(b), compareNumbers)
}

// naturally puts 2_b before 10_a.
func naturally(a, b entry) int {
	return slices.CompareFunc(namePart.FindAllString(a.name, -1), namePart.FindAllString(b.name, -1), func(a, b string) int {
		if firstNumber.MatchString(a) && firstNumber.MatchString(b) {
			return compareNumbers(a, b)
		}
		return strings.Compare(a, b)
	})
}

// choose returns the entries, which are in order, that the options ask for.
func (r *reader) choose(root string, entries []entry, unique bool) ([]entry, error) {
	if unique {
		sorted := slices.SortedStableFunc(slices.Values(entries), byVersion)
		for i := 1; i < len(sorted); i++ {
			if a, b := sorted[i-1], sorted[i]; byVersion(a, b) == 0 {
				return nil, fmt.Errorf("%s and %s have the same version, so their order is not known", a.path, b.path)
			}
		}
	}
	if r.From != "" && r.After != "" {
		return nil, errors.New("give --from or --after, not both")
	}
	from, _, errFrom := find(root, entries, r.From)
	_, after, errAfter := find(root, entries, r.After)
	_, to, errTo := find(root, entries, r.To)
	if err := cmp.Or(errFrom, errAfter, errTo); err != nil {
		return nil, err
	}
	if from, to = max(from, after), cmp.Or(to, len(entries)); from > to || from == to && r.From != "" {
		return nil, fmt.Errorf("in %s, %s comes before %s", root, r.To, r.From+r.After)
	}
	return entries[from:to], nil
}

// find returns the range of the entries that have a version or name, or zeros if none is wanted.
func find(root string, entries []entry, wanted string) (first, end int, err error) {
	if wanted == "" {
		return 0, 0, nil
	}
	for i, e := range entries {
		if e.name == filepath.Base(wanted) || e.path == filepath.Clean(wanted) || versionText.MatchString(wanted) && compareVersions(e.version, wanted) == 0 {
			if end == 0 {
				first = i
			}
			end = i + 1
		}
	}
	if end == 0 {
		return 0, 0, fmt.Errorf("%s has no migration with the version or name %q", root, wanted)
	}
	return first, end, nil
}
