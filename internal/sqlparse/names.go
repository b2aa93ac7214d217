package sqlparse

import (
	"regexp"
	"strings"
)

var word = regexp.MustCompile(`'[^']*'|"(?:[^"]|"")*"|[\pL_][\pL\pN_$]*|\.\*`)

// WholeRow is the name under which [Names] lists a reference to all columns.
const WholeRow = ""

// Names returns whatever could be a column or VALUE in text that did not parse.
func Names(sql string) []*Node {
	if len(sql) > MaxBytes {
		return []*Node{{Op: Column, Text: WholeRow}, New(Value)}
	}
	var names []*Node
	seen := map[string]bool{}
	for _, w := range word.FindAllString(sql, -1) {
		switch {
		case seen[w] || w[0] == '\'':
		case w == "VALUE":
			names = append(names, New(Value))
		case w == ".*":
			names = append(names, &Node{Op: Column, Text: WholeRow})
		case w[0] == '"':
			names = append(names, &Node{Op: Column, Text: strings.ReplaceAll(w[1:len(w)-1], `""`, `"`)})
		case w == strings.ToLower(w): // PostgreSQL writes keywords in upper case
			names = append(names, &Node{Op: Column, Text: w})
		}
		seen[w] = true
	}
	return names
}
