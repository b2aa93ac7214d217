package migration

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/textfile"
)

var (
	// flywayName gives the prefix and version of a versioned, undo or baseline
	// migration, or the description of a repeatable one.
	flywayName = regexp.MustCompile(`^(?:([VUB])(\d+(?:[._]\d+)*)(?:__.*)?|R__(.*))\.[A-Za-z]\w*$`)
	// flywayCallback gives the event.
	flywayCallback = regexp.MustCompile(`^((?:before|after)(?:Each)?(?:Migrate|Repeatables|Versioned|Undo|Clean|Info|Validate|Baseline|Repair|Connect|CreateSchema)[A-Za-z]*|createSchema)(?:__.*)?\.\w+$`)
)

func callbackOf(name string) string {
	if match := flywayCallback.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// played are the events of `flyway migrate` whose callbacks are part of the script.
var played = []string{"afterConnect", "beforeMigrate", "beforeEachMigrate", "afterEachMigrate", "afterVersioned", "beforeRepeatables", "afterMigrateApplied", "afterMigrate"}

// flywayFolder returns the files that `flyway migrate` would run on a database
// that is not empty.
func (r *reader) flywayFolder(l listing) ([]string, error) {
	var versioned, repeatable []entry
	var undo, baseline, idle, misnamed []string
	callbacks := map[string][]string{}
	for _, path := range l.files {
		name := filepath.Base(path)
		switch match, event := flywayName.FindStringSubmatch(name), callbackOf(name); {
		case slices.Contains(played, event):
			callbacks[event] = append(callbacks[event], path)
		case event != "":
			idle = append(idle, path)
		case match == nil && isSQL(name):
			misnamed = append(misnamed, path)
		case match == nil:
		case match[1] == "U":
			undo = append(undo, path)
		case match[1] == "B":
			baseline = append(baseline, path)
		case match[1] == "V":
			versioned = append(versioned, entry{path, name, match[2]})
		default:
			repeatable = append(repeatable, entry{path: path, name: strings.ReplaceAll(match[3], "_", " ")})
		}
	}
	r.leftOut("undo migrations", undo)
	r.leftOut("baselines, which Flyway runs only on an empty database", baseline)
	r.leftOut("callbacks of other events", idle)
	r.leftOut("not named as Flyway requires", misnamed)
	slices.SortStableFunc(versioned, byVersion)
	slices.SortStableFunc(repeatable, byName)
	versioned, err := r.choose(l.root, versioned, true)
	if err != nil || len(versioned)+len(repeatable) == 0 {
		return nil, err
	}
	if len(repeatable) > 0 {
		r.note("Every repeatable migration in %s is run, although Flyway runs only those that have changed.", l.root)
	}
	on := func(events ...string) (paths []string) {
		for _, event := range events {
			slices.SortStableFunc(callbacks[event], func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
			paths = append(paths, callbacks[event]...)
		}
		return paths
	}
	each := func(entries []entry) (paths []string) {
		for _, e := range entries {
			paths = append(paths, slices.Concat(on("beforeEachMigrate"), []string{e.path}, on("afterEachMigrate"))...)
		}
		return paths
	}
	var between []string
	if len(repeatable) > 0 {
		between = on("afterVersioned", "beforeRepeatables")
	}
	return slices.Concat(on("afterConnect", "beforeMigrate"), each(versioned), between, each(repeatable), on("afterMigrateApplied", "afterMigrate")), nil
}

// settings are those in the .conf file next to a Flyway migration.
type settings struct{ inTransaction, noTransaction, noPlaceholders, skipped bool }

func readSettings(migration string) (s settings, err error) {
	const maxSettings = 1 << 16
	at := Place{File: migration + ".conf"}
	text, err := textfile.Read(at.File, maxSettings)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	for line := range strings.Lines(text) {
		at.Line++
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.ToLower(strings.TrimSpace(value))
		switch key {
		case "executeInTransaction":
			s.inTransaction, s.noTransaction = value == "true", value == "false"
		case "placeholderReplacement":
			s.noPlaceholders = value == "false"
		case "shouldExecute":
			// A condition cannot be decided here, so the migration may run.
			s.skipped = value == "false"
			continue
		default:
			continue
		}
		if value != "true" && value != "false" {
			return s, at.errorf("%s must be true or false", key)
		}
	}
	return s, err
}
