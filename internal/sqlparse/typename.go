package sqlparse

import (
	"regexp"
	"strings"
)

// typeShape is words, dots, one list of plain modifiers, and brackets, with quoted names taken for words.
var typeShape = regexp.MustCompile(`^[\w. ]+(\([\w, -]+\))?[\w ]*(\[ *\d* *\] *)*$`)

var typeWord = regexp.MustCompile(`"(?:[^"]|"")+"|\pL[\pL\pN_$]*`)

// IsTypeName reports whether text is the name of a type and nothing else, so that it can follow "::" or AS in a cast.
func IsTypeName(text string) bool {
	if shape := typeWord.ReplaceAllString(text, "w"); !typeShape.MatchString(shape) || strings.Contains(shape, "--") {
		return false
	}
	_, _, err := parse("SELECT CAST(NULL AS ", text+")")
	return err == nil
}
