package report

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/schemalag/schemalag/internal/ident"
)

// caseBreak is where PostgreSQL breaks the lines of a CASE expression.
var caseBreak = regexp.MustCompile(`\n *(CASE|WHEN|ELSE|END)\b`)

// plain makes any text one line that a terminal shows and does not obey.
func plain(text string) string { return ident.Printable(caseBreak.ReplaceAllString(text, " $1")) }

var sqlToken = regexp.MustCompile(`(?s)"(?:[^"]|"")*"|[eE]'(?:[^'\\]|''|\\.)*'|'(?:[^']|'')*'|--[^\n]*|\w+|.`)

// longTable is the length from which CREATE TABLE gets a line for each column.
const longTable = 80

// sqlLines returns a statement's lines, which are safe to print and to indent
// and still mean the same: a name or string with a line break or control
// character in it is written with SQL's own escapes.
func sqlLines(sql string) []string {
	spread := len(sql) > longTable && strings.HasPrefix(sql, "CREATE TABLE ")
	var b strings.Builder
	var previous string
	depth := 0
	for _, token := range sqlToken.FindAllString(sql, -1) {
		switch token {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		}
		switch {
		case token == "\n":
			b.WriteString(token)
		case spread && depth == 0 && token == "VALUES": // a partition's bound
			spread = false
			b.WriteString(token)
		case spread && depth == 1 && token == "(":
			b.WriteString("(\n    ")
		case spread && depth == 1 && token == " " && previous == ",":
			b.WriteString("\n    ")
		case spread && depth == 0 && token == ")":
			spread = false
			b.WriteString("\n)")
		default:
			b.WriteString(escapeToken(token))
		}
		previous = token
	}
	return strings.Split(b.String(), "\n")
}

func escapeToken(token string) string {
	printable := ident.Printable(token)
	if printable == token {
		return token
	}
	doubled := strings.ReplaceAll(token, `\`, `\\`)
	switch token[0] {
	case '\'':
		return "E" + ident.Printable(doubled)
	case '"':
		var b strings.Builder
		for _, r := range doubled {
			if ident.Printable(string(r)) == string(r) {
				b.WriteRune(r)
			} else {
				fmt.Fprintf(&b, `\%04x`, r)
			}
		}
		if utf8.ValidString(token) { // SQL has no escape for a byte in a name
			return "U&" + b.String()
		}
	}
	return printable
}

func scriptLines(language language, script []string) (lines []string) {
	for _, line := range script {
		if language == sqlScript {
			lines = append(lines, sqlLines(line)...)
		} else {
			lines = append(lines, ident.Printable(line))
		}
	}
	return lines
}
