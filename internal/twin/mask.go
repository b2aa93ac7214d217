package twin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/pgerr"
)

var inQuotes = regexp.MustCompile(`"[^"]*"`)

// discreet returns the error without what could be a sampled value.
func (s *Stage) discreet(refused *pgconn.PgError) *pgconn.PgError {
	if !s.private {
		return refused
	}
	masked := *refused
	masked.Message, masked.Where, masked.InternalQuery = s.mask(refused.Code, refused.Message), "", ""
	raised := refused.Routine == "exec_stmt_raise" && refused.Message != staysHome
	if raised {
		masked.Message = pgerr.Raised
	}
	// Only errors about definitions are sure to quote no row.
	if class := refused.Code[:2]; raised || !slices.Contains([]string{"0A", "2B", "42", "55"}, class) {
		masked.Detail, masked.Hint = "", ""
	}
	return &masked
}

// mask hides the values in a message.
func (s *Stage) mask(code, message string) string {
	switch {
	case !s.private:
		return message
	case code == "P0001" || code == "P0004": // RAISE and ASSERT
		return pgerr.Raised
	case strings.HasPrefix(code, "22"):
		return pgerr.WithoutValues(message)
	case strings.HasPrefix(code, "23"), strings.HasPrefix(code, "55"): // These quote only tables, columns and constraints.
		return message
	}
	// The others quote names, which a cast or dynamic SQL can take from a row.
	return inQuotes.ReplaceAllStringFunc(message, func(part string) string {
		if s.twin.blueprint.holdsValue(part[1 : len(part)-1]) {
			return `"…"`
		}
		return part
	})
}

func (b Blueprint) holdsValue(text string) bool {
	for _, sample := range slices.Concat(b.Publisher.Samples, b.Subscriber.Samples) {
		for _, row := range sample.Rows {
			if slices.ContainsFunc(row, func(cell *string) bool { return cell != nil && strings.EqualFold(*cell, text) }) {
				return true
			}
		}
	}
	return false
}
