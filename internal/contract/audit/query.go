package audit

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
)

// counting matches a query whose result is a count, and so no value of a row.
var counting = regexp.MustCompile(`(?is)^\s*select\s+count\s*\([^()]*\)\s*(as\s+\w+\s+)?(from|filter)\b`)

// query runs a rule that is written in SQL.
func (r *reading) query(ctx context.Context, rule promisedRule) {
	what := fmt.Sprintf("the SQL rule on line %d", rule.Line)
	result, err := r.session.Query(ctx, "SELECT * FROM "+fence.Scalar(rule.Query.Query)+" AS result LIMIT 2")
	if causeOf(err) == fence.Undefined && r.namesLost(rule.Query) {
		return
	} else if err != nil {
		r.failed(rule.of, rule.Place, what, err)
		return
	}
	n, problem := soleNumber(result)
	switch {
	case n == nil:
		r.add(r.Unchecked(rule.of, rule.Place, fmt.Sprintf("Could not check %s: it returns %s.", what, problem), "Rewrite the SQL so that it returns one number or boolean."))
	case meetsAll(n, rule.Bounds):
		r.result.Held++
	default:
		got := "another number, which --show-values shows,"
		if r.run.ShowValues || result.Types[0] == pgtype.BoolOID || counting.MatchString(rule.Query.SQL) {
			got = decimal(n)
		}
		fact := fmt.Sprintf("its SQL gives %s on the %s", got, r.side)
		r.brokenByRows(rule.of, breach{
			rule: "contract-quality", at: rule.Place, message: fmt.Sprintf("On line %d, %s, and %s.", rule.Line, demand(rule.Rule), fact), promised: demand(rule.Rule),
		}, fact)
	}
}

// namesLost reports whether SQL names a promised column that [Structure] finds gone.
func (r *reading) namesLost(sql *contract.SQL) bool {
	return slices.ContainsFunc(sql.Columns, func(column string) bool { return promised(r.of.Table, column) != nil && !r.has(column) })
}

// soleNumber returns the one value of a result, with true as 1, or else says what the result is.
func soleNumber(result fence.Table) (n *big.Rat, problem string) {
	switch {
	case len(result.Types) != 1:
		return nil, fmt.Sprintf("%d columns", len(result.Types))
	case len(result.Rows) == 0:
		return nil, "no row"
	case len(result.Rows) > 1:
		return nil, "more than one row"
	case result.Rows[0][0] == nil:
		return nil, "NULL"
	}
	text := *result.Rows[0][0]
	if result.Types[0] == pgtype.BoolOID {
		text = cmp.Or(map[string]string{"t": "1"}[text], "0")
	}
	if numeral.MatchString(text) {
		n, _ = new(big.Rat).SetString(text)
	}
	return n, "no number"
}
