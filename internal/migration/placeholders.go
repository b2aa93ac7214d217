package migration

import (
	"regexp"
	"strings"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

var (
	flywayPlaceholder = regexp.MustCompile(`\$\{([\w:.-]+)\}`)
	gooseVariable     = regexp.MustCompile(`\$\$|\\\$|\$([A-Za-z_]\w*)|\$\{(\w+)(?:(:?[-?])([^}]*))?\}`)
)

// value keeps to one line, so that the file's lines keep their numbers.
func (r *reader) value(name string) (string, bool) {
	value, ok := r.Placeholders[name]
	for other, v := range r.Placeholders {
		if !ok && strings.EqualFold(other, name) {
			value, ok = v, true
		}
	}
	return strings.ReplaceAll(value, "\n", " "), ok
}

// fillFlyway fills in placeholders. One with no value is refused, unless it
// stands in a comment or a string, where the statement can run without it.
func (r *reader) fillFlyway(s section) (string, error) {
	if !strings.Contains(s.text, "${") {
		return s.text, nil
	}
	text := flywayPlaceholder.ReplaceAllStringFunc(s.text, func(placeholder string) string {
		if value, ok := r.value(placeholder[2 : len(placeholder)-1]); ok {
			return value
		}
		return placeholder
	})
	statements, err := split(s.Place, text)
	for _, statement := range statements {
		for token := range sqlparse.Tokens(statement.SQL) {
			written := token.Text
			if strings.HasSuffix(written, "$") && strings.HasPrefix(statement.SQL[token.End():], "{") {
				written = statement.SQL[token.Start:min(token.End()+maxPlaceholder, len(statement.SQL))]
			}
			match := flywayPlaceholder.FindStringSubmatchIndex(written)
			if match == nil || match[0] >= len(token.Text) {
				continue
			}
			name := written[match[2]:match[3]]
			if token.Kind == sqlparse.Literal || token.Kind == sqlparse.DollarQuoted {
				r.note("%s has the placeholder ${%s} in a string, where it stays as written; --placeholder %[2]s=VALUE fills it in.", s.File, name)
				continue
			}
			statement.Line += strings.Count(statement.SQL[:token.Start], "\n")
			return "", statement.errorf("the placeholder ${%s} has no value; give it with --placeholder %[1]s=VALUE", name)
		}
	}
	return text, err
}

const maxPlaceholder = 256

// fillGoose fills in a line under ENVSUB ON.
func (r *reader) fillGoose(at Place, line string) (filled string, err error) {
	if strings.HasPrefix(strings.TrimSpace(line), "--") {
		return line, nil
	}
	filled = gooseVariable.ReplaceAllStringFunc(line, func(variable string) string {
		match := gooseVariable.FindStringSubmatch(variable)
		name, operator, fallback := match[1]+match[2], match[3], match[4]
		switch value, ok := r.value(name); {
		case name == "":
			return "$"
		case ok && (value != "" || operator != ":-"):
			return value
		case strings.HasSuffix(operator, "-"):
			r.note("%s: %s has its default value; --placeholder %[2]s=VALUE gives another.", at.File, name)
			return fallback
		}
		err = at.errorf("the variable %s has no value; give it with --placeholder %[1]s=VALUE", name)
		return ""
	})
	return filled, err
}
