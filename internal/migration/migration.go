// Package migration reads migrations as their tools write them, and returns the
// transactions that the tool would send: up-sections only, in the tool's order,
// each statement with its file and line. It runs nothing and parses no grammar.
//
// Nothing is passed over in silence. What would make a judgement wrong is
// refused, or is one of the script's gaps; what is rightly left out is a note.
package migration

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/schemalag/schemalag/internal/textfile"
)

const (
	// MaxBytes bounds a migration: one file, or all that are read of a folder.
	MaxBytes = 16 << 20
	// stdinName stands for the file's name where a migration is piped in.
	stdinName = "stdin"
)

// Transaction is what commits together.
type Transaction struct {
	Statements []Statement
	// Block is set if they run between BEGIN and COMMIT, which are not among the
	// statements. Otherwise there is one statement.
	Block bool
}

// Script is a migration. It may have no transaction, and then has a note that says so.
type Script struct {
	Transactions []Transaction
	// Notes say what was left out, and what was assumed. They decide nothing.
	Notes []string
	// Gaps are steps that the migration has and the script lacks. A script with a
	// gap cannot be called safe.
	Gaps []Gap
	// Ledger is the table, by its usual name, to which the tool adds a row of its own for each migration.
	Ledger string
}

// Gap is a step that is not written in SQL.
type Gap struct {
	Place
	Reason string
}

func (s *Script) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// Options override what the files say. The zero value overrides nothing.
type Options struct {
	Transactions Grouping
	// From, After and To choose among a folder's migrations, by version or file
	// name. From and To are included.
	From, After, To string
	// Placeholders has the values of Flyway's ${name} and of goose's ENVSUB. The
	// environment is never read.
	Placeholders map[string]string
}

// Read reads a file, a folder or, for "-", stdin.
func Read(path string, stdin io.Reader, options Options) (Script, error) {
	r := reader{Options: options, left: MaxBytes}
	info, err := os.Stat(path)
	switch {
	case path != "-" && err == nil && info.IsDir():
		err = r.folder(path)
	case options.From+options.After+options.To != "":
		err = fmt.Errorf("%s is not a folder, so it has no versions to choose from", path)
	case path == "-":
		err = r.stdin(stdin)
	default:
		err = r.file(path)
	}
	if err != nil {
		return Script{}, err
	}
	if path == "-" {
		path = stdinName
	}
	return r.result(path), nil
}

// Parse reads the text of a file that is called name. It opens no file.
func Parse(name, text string, options Options) (Script, error) {
	r := reader{Options: options}
	if err := r.text(source{name: name, text: text, tool: toolOf(name, text)}); err != nil {
		return Script{}, err
	}
	return r.result(name), nil
}

// reader gathers a script from its files.
type reader struct {
	Options
	Script
	// left is how many more bytes may be read.
	left int
	// folderTool is the tool of a folder's files that do not tell theirs.
	folderTool tool
}

func (r *reader) stdin(stdin io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(stdin, MaxBytes+1))
	if err != nil {
		return fmt.Errorf("%s: %w", stdinName, err)
	} else if len(data) > MaxBytes {
		return fmt.Errorf("%s: larger than the limit of %s", stdinName, humanize.IBytes(MaxBytes))
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s: %w", stdinName, err)
	}
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s is empty; did the command before the pipe fail?", stdinName)
	}
	return r.text(source{name: stdinName, text: text, tool: toolOf(stdinName, text)})
}

func (r *reader) file(path string) error {
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return err
	}
	if err := refuseProgram(path); err != nil {
		return err
	}
	if r.left -= len(text); r.left < 0 {
		return fmt.Errorf("%s: with the files before it, larger than the limit of %s; name the first new version with --from", path, humanize.IBytes(MaxBytes))
	}
	s := source{name: path, text: text, tool: toolOf(path, text)}
	if s.tool == psql {
		s.tool = cmp.Or(r.folderTool, psql)
	}
	if s.tool == flyway {
		if s.settings, err = readSettings(path); err != nil {
			return err
		}
	}
	return r.text(s)
}

func (r *reader) result(name string) Script {
	switch {
	case len(r.Script.Transactions) == 0:
		r.note("%s has no statement to run.", name)
	case r.Options.Transactions == Single:
		all := Transaction{Block: true}
		for _, tx := range r.Script.Transactions {
			all.Statements = append(all.Statements, tx.Statements...)
		}
		r.Script.Transactions = []Transaction{all}
	}
	return r.Script
}
