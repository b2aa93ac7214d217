package catalog

// Expr is a stored expression: a CHECK, default, formula, row filter or part of
// an index.
type Expr struct {
	// Fingerprint is equal for two expressions only if they mean the same, also
	// across servers. Unequal fingerprints prove nothing.
	Fingerprint string `json:"fingerprint,omitempty"`
	// SQL is the text as PostgreSQL writes it with an empty search_path, in UTC
	// and ISO dates. It is empty until [Deparse] has fetched it.
	SQL string `json:"sql,omitempty"`
	// Columns lists the columns that the expression reads.
	Columns []string `json:"columns,omitempty"`
	// Functions lists the functions it calls that are not built in.
	Functions []Signature `json:"functions,omitempty"`

	source exprSource
}

// exprSource says which catalog row holds an expression.
type exprSource struct {
	kind  exprKind
	row   OID
	table OID // the table whose lock deparsing needs, or 0
	// tree is set on a default that many columns share, any of which can stand in for row.
	tree *string
}

type exprKind int16

// The values are those that sql/deparse.sql tests for.
const (
	checkExpr exprKind = iota + 1
	defaultExpr
	indexKeysExpr
	indexPredicateExpr
	partitionKeyExpr
	rowFilterExpr
	domainDefaultExpr
)

// Same reports whether two expressions, either of which may be nil, are known
// to be the same.
func (e *Expr) Same(other *Expr) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.Fingerprint == other.Fingerprint || e.SQL != "" && e.SQL == other.SQL
}
