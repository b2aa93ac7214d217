package fence

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/schemalag/schemalag/internal/pgerr"
)

// Cause is why a statement failed.
type Cause string

// The causes. Only the last three say anything about the promise.
const (
	TimedOut Cause = "timed out"
	Locked   Cause = "locked"
	Denied   Cause = "denied"
	Writes   Cause = "writes"
	TooLarge Cause = "too large"
	// Server is trouble of the server's, such as a lack of memory or a conflict with recovery.
	Server Cause = "server"
	// Undefined is a column, table, function, operator or type that is not there.
	Undefined Cause = "undefined"
	// BadValue is a value that a cast, an operator or a domain refuses.
	BadValue Cause = "bad value"
	// Invalid is any other fault of the statement, or an error that a function raised.
	Invalid Cause = "invalid"
)

var probes = map[Cause]string{
	TimedOut:  "Make the SQL quicker, or raise --contract-timeout.",
	Locked:    "Check again when the lock is gone.",
	Denied:    "Grant the role for contracts what PostgreSQL names, and BYPASSRLS for a table with row security.",
	Writes:    "Rewrite the SQL so that it only reads.",
	TooLarge:  "Rewrite the SQL so that it returns one small value.",
	Server:    "Check again.",
	Undefined: "Mend the SQL, or create what it names.",
	BadValue:  "Mend the SQL or the value.",
	Invalid:   "Mend the SQL.",
}

var errTooLarge = fmt.Errorf("its result is larger than %d MiB", maxResult>>20)

// Failure is a statement that went wrong. The session can go on. Its text holds no value of a row.
type Failure struct {
	Cause Cause
	// Server is PostgreSQL's error, if it gave one. It may quote a value.
	Server *pgconn.PgError
	text   string
}

func (f *Failure) Error() string { return f.text }

// Telling reports whether the statement would fail again on the same schema and values, whoever ran it.
func (f *Failure) Telling() bool {
	return f.Cause == Undefined || f.Cause == BadValue || f.Cause == Invalid
}

func (s *Session) failure(err error, overdue bool) error {
	pgErr, _ := errors.AsType[*pgconn.PgError](err)
	_, huge := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err)
	switch {
	case huge || errors.Is(err, errTooLarge):
		return &Failure{TooLarge, nil, errTooLarge.Error()}
	case overdue && pgErr == nil, pgErr != nil && pgErr.Code == "57014":
		return &Failure{TimedOut, pgErr, fmt.Sprintf("it did not end within %s, and was stopped", s.timeout)}
	case pgErr == nil:
		return err
	case pgErr.Code == "55P03":
		return &Failure{Locked, pgErr, "it gave way to a lock"}
	}
	return &Failure{causeOf(pgErr.Code), pgErr, pgerr.Explain(pgErr, false)}
}

func causeOf(code string) Cause {
	switch code {
	case "42501":
		return Denied
	case "25006":
		return Writes
	case "42703", "42P01", "42883", "42704", "3F000":
		return Undefined
	}
	switch class := code[:min(2, len(code))]; {
	case class == "22" || class == "23":
		return BadValue
	case slices.Contains([]string{"08", "40", "53", "55", "57", "58", "XX"}, class):
		return Server
	}
	return Invalid
}
