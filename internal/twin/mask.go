package twin

import (
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// valueInMessage matches where PostgreSQL puts a value: in quotes, after a colon, or as a number.
var valueInMessage = regexp.MustCompile(`(?s)".*"?|: .*|(?:^|\s)-?\d[\d.]*\b`)

// discreet returns the error without what could be a sampled value.
func (s *Stage) discreet(refused *pgconn.PgError) *pgconn.PgError {
	if !s.private {
		return refused
	}
	masked := *refused
	masked.Message, masked.Where, masked.InternalQuery = s.mask(refused.Code, refused.Message), "", ""
	// Only those about definitions are sure to quote no row.
	if !strings.HasPrefix(refused.Code, "42") && !strings.HasPrefix(refused.Code, "2B") && refused.Code != featureNotSupported || raised(refused) {
		masked.Detail, masked.Hint = "", ""
	}
	if raised(refused) {
		masked.Message = hiddenMessage
	}
	return &masked
}

const hiddenMessage = "a function raised an error, whose text may hold sampled values (--sample 0 shows it)"

func raised(refused *pgconn.PgError) bool {
	return refused.Routine == "exec_stmt_raise" && refused.Message != staysHome
}

// mask hides the values in a message. Errors about data have them; the others quote names.
func (s *Stage) mask(code, message string) string {
	switch {
	case !s.private:
	case strings.HasPrefix(code, "P0"):
		return hiddenMessage
	case strings.HasPrefix(code, "22"):
		return valueInMessage.ReplaceAllStringFunc(message, func(part string) string {
			switch last := strings.LastIndexByte(part, '"'); {
			case part[0] == '"' && last > 0:
				return `"…"` + part[last+1:]
			case part[0] == ':':
				return `: "…"`
			}
			return " …"
		})
	}
	return message
}
