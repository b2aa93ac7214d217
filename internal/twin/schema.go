package twin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/migration"
)

// inertServer is the one foreign server of a twin. Its wrapper has no handler.
const inertServer = "schemalag_nowhere"

var (
	// restored are the kinds of object that a twin is made of.
	restored = []string{
		"ACCESS METHOD", "AGGREGATE", "CAST", "COLLATION", "CONVERSION", "DEFAULT PRIVILEGES", "DOMAIN", "EVENT TRIGGER", "EXTENSION",
		"FOREIGN TABLE", "FUNCTION", "INDEX", "LANGUAGE", "MATERIALIZED VIEW", "OPERATOR", "POLICY", "PROCEDURE", "PUBLICATION", "ROUTINE",
		"RULE", "SCHEMA", "SEQUENCE", "STATISTICS", "TABLE", "TEXT SEARCH", "TRANSFORM", "TRIGGER", "TYPE", "VIEW",
	}
	// withheld are the kinds that lead elsewhere or belong to the server. Their
	// statements can hold passwords.
	withheld = []string{"DATABASE", "FOREIGN DATA", "GROUP", "LARGE OBJECT", "ROLE", "SERVER", "SUBSCRIPTION", "TABLESPACE", "USER"}
	// idle are the statements of a dump that make nothing.
	idle = []string{"ANALYZE", "COMMENT", "COPY", "DROP", "INSERT", "REFRESH", "RESET", "SECURITY LABEL", "SELECT", "SET"}
	// modifiers can stand between CREATE and the kind.
	modifiers = []string{"OR", "REPLACE", "UNIQUE", "UNLOGGED", "CONSTRAINT", "TRUSTED", "PROCEDURAL", "RECURSIVE"}
)

// namePattern matches an identifier, quoted or not.
const namePattern = `(?:"(?:[^"]|"")+"|[\pL_][\pL\d_$]*)`

var (
	serverClause  = regexp.MustCompile(`(?is)([)\s])SERVER\s+` + namePattern + `\s*(?:OPTIONS\s*\(.*)?$`)
	optionsClause = regexp.MustCompile(`(?i)\bOPTIONS\s*\(`)
	// Rights on objects that the twin lacks or does not own.
	outsideGrant  = regexp.MustCompile(`(?i)\bON\s+(?:(?:DATABASE|FOREIGN|TABLESPACE|LARGE\s+OBJECT|PARAMETER)\s|\w+\s+"?pg_catalog\b)`)
	onClause      = regexp.MustCompile(`(?i)\bON\b`)
	qualifiedName = regexp.MustCompile(`(` + namePattern + `\.` + namePattern + `)`)
	onTable       = regexp.MustCompile(`(?i)\s(?:ON|TO)\s+(?:ONLY\s+)?` + qualifiedName.String())
)

// sift keeps the statements of a dump that a twin may run.
func sift(side diff.Side, statements []migration.Statement, r *remarks) []migration.Statement {
	var kept []migration.Statement
	made := false
	for _, s := range statements {
		made = made || s.Begins("CREATE") && !about(s, "DATABASE", "ROLE")
		switch {
		case s.Begins("ALTER") && !made && !about(s, "SCHEMA"): // what --clean puts first
		case about(s, withheld...):
		case s.Begins("CREATE FOREIGN TABLE"):
			s.SQL = serverClause.ReplaceAllString(s.SQL, "${1}SERVER "+inertServer)
			kept = append(kept, s)
		case s.Begins("ALTER FOREIGN TABLE") && optionsClause.MatchString(s.SQL):
		case s.Begins("GRANT", "REVOKE"):
			if onClause.MatchString(s.SQL) && !outsideGrant.MatchString(s.SQL) {
				kept = append(kept, s)
			}
		case about(s, restored...), s.Begins("CREATE DEFAULT CONVERSION", "COMMENT ON TABLE", "COMMENT ON COLUMN", "COMMENT ON TYPE", "COMMENT ON DOMAIN"):
			kept = append(kept, s)
		case !s.Begins(idle...):
			r.doubt(objectOf(s), "Give the output of pg_dump --schema-only, unchanged.",
				"The twin's %s lacks what %s makes: a twin does not run %s.", side, s.Place, strings.Join(s.Words[:min(2, len(s.Words))], " "))
		}
	}
	return kept
}

// about reports whether a statement creates or alters an object of one of the kinds.
func about(s migration.Statement, kinds ...string) bool {
	return s.Begins("CREATE", "ALTER") && subject(s).Begins(kinds...)
}

// subject returns the statement's words from the kind of its object on.
func subject(s migration.Statement) migration.Statement {
	words := s.Words[min(1, len(s.Words)):]
	for len(words) > 0 && slices.Contains(modifiers, words[0]) {
		words = words[1:]
	}
	return migration.Statement{Words: words}
}

// objectOf returns the table that a statement is about, or else what it names first.
func objectOf(s migration.Statement) diff.Object {
	match := qualifiedName.FindStringSubmatch(s.SQL)
	switch {
	case about(s, "INDEX", "TRIGGER", "POLICY", "RULE") && onTable.MatchString(s.SQL):
		match = onTable.FindStringSubmatch(s.SQL)
	case about(s, "EVENT TRIGGER"):
		return diff.Object{Name: nameAfter(s, "TRIGGER")}
	case about(s, "PUBLICATION") && match == nil:
		return diff.Object{Name: nameAfter(s, "PUBLICATION")}
	}
	if match != nil {
		if parts, err := ident.Split(match[1]); err == nil {
			return diff.Object{Schema: parts[0], Name: parts[1]}
		}
	}
	return diff.Object{Name: strings.ToLower(strings.Join(s.Words[:min(2, len(s.Words))], "_"))}
}

// nameAfter returns the name that follows a keyword among a statement's first words.
func nameAfter(s migration.Statement, keyword string) string {
	rest := s.Words[slices.Index(s.Words, keyword)+1:]
	if len(rest) > 3 && slices.Equal(rest[:3], []string{"IF", "NOT", "EXISTS"}) {
		rest = rest[3:]
	}
	if len(rest) == 0 {
		return ""
	}
	return unquote(rest[0])
}

func unquote(name string) string {
	parts, err := ident.Split(name)
	if err != nil {
		return name
	}
	return parts[0]
}

func texts(statements []migration.Statement) []string {
	all := make([]string, len(statements))
	for i, s := range statements {
		all[i] = s.SQL
	}
	return all
}
