package report

import (
	"fmt"
	"strings"
)

// Format is a way of writing a document. The zero value is [Text].
type Format string

// The formats.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	Nagios   Format = "nagios"
	GitHub   Format = "github"
	JUnit    Format = "junit"
	// SQL is for a [Repair] alone.
	SQL Format = "sql"
)

// UnmarshalText reads a format's name, in any letter case.
func (f *Format) UnmarshalText(text []byte) error {
	switch format := Format(strings.ToLower(string(text))); format {
	case Text, JSON, Markdown, Nagios, GitHub, JUnit, SQL:
		*f = format
		return nil
	}
	return fmt.Errorf("there is no format %q; expected text, json, markdown, nagios, github or junit", text)
}

// Code is an exit code, as Nagios reads it.
type Code int

// The exit codes.
const (
	OK       Code = 0
	Warning  Code = 1 // trouble is predicted
	Critical Code = 2 // trouble is reproduced
	Unknown  Code = 3 // it could not be told
)

// String returns Nagios's name of the state.
func (c Code) String() string { return [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[c] }
