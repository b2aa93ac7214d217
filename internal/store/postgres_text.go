package store

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// marker and two hex digits stand for a byte that PostgreSQL's text does not
// take, or for the marker itself. JSON has none of these.
const marker = '\x01'

func escape(text string) string {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 && strings.IndexByte(text, marker) < 0 {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == marker || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, "%c%02x", marker, text[0])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

func unescape(text string) string {
	if strings.IndexByte(text, marker) < 0 {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		next := text[i]
		if next == marker && i+2 < len(text) {
			if b, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				next, i = byte(b), i+2
			}
		}
		plain = append(plain, next)
	}
	return string(plain)
}
