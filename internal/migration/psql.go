package migration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxDumpBytes bounds a dump.
const MaxDumpBytes = 64 << 20

// withoutCommands drops the backslash commands that pg_dump writes, and refuses the rest.
func (r *reader) withoutCommands(statements []Statement) ([]Statement, error) {
	var connected string
	for _, s := range statements {
		switch {
		case s.Words[0] != `\`:
		case strings.Count(s.SQL, `\`) > 1 && !strings.Contains(s.SQL, `"`):
			return nil, s.errorf(`psql's command \%.30s cannot be run, nor what follows it; a migration must be SQL alone`, s.Words[1])
		case s.Words[1] == "restrict", s.Words[1] == "unrestrict", s.SQL == `\encoding SQL_ASCII`:
		case s.Words[1] != "connect":
			return nil, s.errorf(`psql's command \%.30s cannot be run; a migration must be SQL alone`, s.Words[1])
		case connected != "" && connected != s.SQL:
			return nil, s.errorf(`\connect names a second database; give the statements of one`)
		default:
			connected = s.SQL
			r.note(`%s: \connect is not followed; all statements are taken to be for the one database.`, s.File)
		}
	}
	return slices.DeleteFunc(statements, func(s Statement) bool { return s.Words[0] == `\` }), nil
}

// ReadDump reads what pg_dump --schema-only writes, also as Rails and dbmate keep
// it. Rows, such as their lists of versions, are left out, and so are BEGIN and COMMIT.
func ReadDump(name, text string) ([]Statement, error) {
	if err := wholeDump(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	statements, err := split(Place{name, 1}, text)
	if err != nil {
		return nil, err
	}
	if statements, err = new(reader).withoutCommands(statements); err != nil {
		return nil, err
	}
	if len(statements) == 0 {
		return nil, fmt.Errorf("%s has no statement; expected what pg_dump --schema-only writes", name)
	}
	return slices.DeleteFunc(statements, func(s Statement) bool { return s.Begins("INSERT", "COPY", "BEGIN", "COMMIT") }), nil
}

func wholeDump(text string) error {
	const title = "--\n-- PostgreSQL database dump"
	switch {
	case len(text) > MaxDumpBytes:
		return fmt.Errorf("larger than the limit of %d MiB", MaxDumpBytes>>20)
	case strings.HasPrefix(text, title+"\n") && !strings.Contains(text, title+" complete\n"):
		return errors.New(`the dump is cut short: it lacks pg_dump's last line, "PostgreSQL database dump complete"`)
	}
	return nil
}
