package catalog

import (
	"slices"

	"github.com/jackc/pgx/v5/pgtype"
)

// functions loads the functions that expressions may call, and then the
// defaults of domains, which were waiting for them.
func (r *reader) functions() error {
	var f Function
	var oid OID
	var source, tree pgtype.DriverBytes
	parsed := map[OID][]byte{}
	err := r.each("functions", []any{&oid, &f.Signature, &f.Language, &f.Extension, &source, &tree, &f.DeniedTo}, func() {
		function := f
		function.Body = fingerprint(source)
		if tree != nil {
			parsed[oid] = slices.Clone(tree)
		}
		r.funcs[oid] = &function
	})
	for oid, tree := range parsed {
		r.funcs[oid].Body = r.expr(tree, nil, 0, 0).Fingerprint
	}
	for oid, tree := range r.domainDefaults {
		r.types[oid].Default = r.expr(tree, nil, domainDefaultExpr, oid)
	}
	return err
}

// function returns a function that is not built in, or nil, and notes that the
// snapshot uses it.
func (r *reader) function(oid OID) *Function {
	f := r.funcs[oid]
	if f != nil {
		r.usedFuncs[oid] = f
	}
	return f
}
