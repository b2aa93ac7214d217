package preflight

import (
	"regexp"
	"strings"

	"github.com/schemalag/schemalag/internal/migration"
)

const identifier = `(?:"[^"]+"|[\pL\d_$]+)`

var (
	rewrite         = regexp.MustCompile(`(?is)^ALTER\s+TABLE\s+(.*?)\sALTER\s+(?:COLUMN\s+)?(` + identifier + `)\s+(?:SET\s+DATA\s+)?TYPE\b.*?\bUSING\b\s*(.*)`)
	plainCast       = regexp.MustCompile(`(?is)^(CAST\s*)?\(?\s*` + identifier + `\s*\)?((\s*::|\s+AS\s)([\pL\d_\s."\[\]]|\([\d,\s]+\))+)*\)?$`)
	change          = regexp.MustCompile(`(?is)^(?:UPDATE|DELETE\s+FROM)\s+(?:ONLY\s+)?((?:` + identifier + `\.?)+)`)
	assigned        = regexp.MustCompile(`(?is)(?:\bSET\b|,)\s*(` + identifier + `|\([^()]*\))\s*=`)
	addition        = regexp.MustCompile(`(?is)^ALTER\s+TABLE\s.*?\sADD\s+(?:COLUMN\s+)?(?:IF\s+NOT\s+EXISTS\s+)?(` + identifier + `)`)
	constantDefault = regexp.MustCompile(`(?is)\bDEFAULT\s+(-?[\d.]+|true|false|null|'[^']*')(::[\pL\d_."]+(\[\])?)?(\s+(NOT\s+)?NULL)?$`)
	// byTheClock matches the literals that are no constants.
	byTheClock = regexp.MustCompile(`(?i)'\s*(now|today|tomorrow|yesterday)`)
)

// edit is a statement that changes rows, and sends no change. Whether it does depends on their values.
type edit struct {
	// table and columns are the names of what it changes. A DELETE has no columns.
	table, columns []string
	// text is the same for two statements that do the same.
	text string
}

func editOf(s migration.Statement) (e edit, ok bool) {
	if match := rewrite.FindStringSubmatch(s.SQL); match != nil && !plainCast.MatchString(match[3]) {
		return edit{namesIn(match[1]), namesIn(match[2]), plain(match[2] + " " + match[3])}, true
	}
	if match := change.FindStringSubmatch(s.SQL); match != nil {
		e = edit{table: namesIn(match[1]), text: plain(s.SQL)}
		if s.Words[0] == "UPDATE" {
			for _, target := range assigned.FindAllStringSubmatch(s.SQL, -1) {
				e.columns = append(e.columns, namesIn(target[1])...)
			}
		}
		return e, true
	}
	return e, false
}

func namesIn(sql string) []string { return migration.Statement{SQL: sql}.Names() }

// plain returns SQL without its spacing.
func plain(sql string) string { return strings.Join(strings.Fields(sql), " ") }
