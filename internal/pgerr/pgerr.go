// Package pgerr tells PostgreSQL's errors apart, and words them without the values of rows that they quote.
package pgerr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Raised stands for the message of a user's function, which can hold anything.
const Raised = "a function raised an error, which --show-values shows"

// Where a message has a value: in quotes, which a log may have cut short; after a colon; or as a number that is no type's length.
var (
	quotedValue = regexp.MustCompile(`(?s)["«»„“](?:.*["«»“”]|.*)`)
	afterColon  = regexp.MustCompile(`(?s): .*`)
	number      = regexp.MustCompile(`(^|[^\w(,]|\s\()-?\d[\w.,]*\b`)
)

// WithoutValues hides the values in the message of a data exception, whose SQLSTATE begins with 22.
func WithoutValues(message string) string {
	message = afterColon.ReplaceAllString(quotedValue.ReplaceAllString(message, "…"), ": …")
	return number.ReplaceAllString(message, "${1}…")
}

// Refusal returns the error if it is PostgreSQL's answer to a statement, after which
// the connection is still usable. Otherwise it returns nil.
func Refusal(err error) *pgconn.PgError {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.SeverityUnlocalized == "ERROR" {
		return refused
	}
	return nil
}

// Code returns the SQLSTATE of an error from a server, and "" for any other.
func Code(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// Explain words an error. PostgreSQL quotes the value that a cast or a user's function fails on.
func Explain(err error, showValues bool) string {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err.Error()
	}
	const dependents = "2BP01"
	message := pgErr.Message
	switch {
	case !showValues && strings.HasPrefix(pgErr.Routine, "exec_stmt_"): // whichever code it gave
		message = Raised
	case showValues || pgErr.Code == dependents || strings.HasPrefix(pgErr.Code, "0A"):
		message = strings.TrimSuffix(strings.TrimSuffix(message+": "+pgErr.Detail, ": "), ".")
	case strings.HasPrefix(pgErr.Code, "22"):
		message = WithoutValues(message)
	}
	return fmt.Sprintf("%s (SQLSTATE %s)", message, pgErr.Code)
}

// ofValue matches the messages of input functions, up to the value.
var ofValue = regexp.MustCompile(`(?s)^(.*?\b(?:invalid|malformed|out of range|too many|could not convert)\b[^"]*: |value |)".*"`)

// Logged hides the value in an error of which only the text is known, as from a log.
func Logged(message string, showValues bool) string {
	if showValues {
		return message
	}
	return ofValue.ReplaceAllString(message, `$1"…"`)
}
