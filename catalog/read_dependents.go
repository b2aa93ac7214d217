package catalog

import (
	"maps"
	"slices"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

// userKey identifies a view or a function.
type userKey struct {
	function bool
	oid      OID
}

// user is a [Dependent] while it is read.
type user struct {
	Dependent
	name Name
	// path is a function's own search_path, if it has one.
	path []string
	body sqlparse.Body
	uses map[useKey]Use
}

type useKey struct {
	of     string
	byName bool
}

func (u *user) use(use Use) {
	if use.Of == u.Name {
		return
	}
	key := useKey{use.Of, use.ByName}
	use.AllColumns = use.AllColumns || u.uses[key].AllColumns
	use.Columns = sortedSet(append(use.Columns, u.uses[key].Columns...))
	if use.AllColumns {
		use.Columns = nil
	}
	u.uses[key] = use
}

// sortedSet sorts names in place, and drops those that repeat.
func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Clip(slices.Compact(names))
}

// dependents reads the views and functions, with what each uses.
func (r *reader) dependents() error {
	r.snap.Dependents = []*Dependent{}
	users, err := r.users()
	if err != nil || len(users) == 0 {
		return err
	}
	if err := r.recordedUses(users); err != nil {
		return err
	}
	r.namedUses(users)
	for _, u := range users {
		if len(u.uses) > 0 {
			d := u.Dependent
			d.Uses = slices.Collect(maps.Values(u.uses))
			r.snap.Dependents = append(r.snap.Dependents, &d)
		}
	}
	return nil
}

func (r *reader) users() (map[userKey]*user, error) {
	users := map[userKey]*user{}
	var views []OID
	for oid, t := range r.tables {
		if t.Kind == View || t.Kind == MaterializedView {
			views = append(views, oid)
		}
	}
	var key userKey
	var schema, owner OID
	var name, signature, body, path string
	err := r.each("dependents", []any{&key.function, &key.oid, &schema, &name, &signature, &owner, &body, &path}, func() {
		u := &user{name: Name{r.schemas[schema], name}, body: sqlparse.ScanBody(body), uses: map[useKey]Use{}}
		u.Dependent = Dependent{Kind: DependentFunction, Name: signature, Owner: r.roles[owner]}
		if view := r.tables[key.oid]; !key.function && view != nil {
			u.Kind, u.Name = DependentKind(view.Kind), view.Name.String()
		}
		for token := range sqlparse.Tokens(path) {
			if token.Kind != sqlparse.Symbol {
				u.path = append(u.path, token.Name())
			}
		}
		users[key] = u
	}, views)
	return users, err
}

func (r *reader) recordedUses(users map[userKey]*user) error {
	var key userKey
	var relation, typ, function OID
	var numbers []int16
	return r.each("uses", []any{&key.function, &key.oid, &relation, &numbers, &typ, &function}, func() {
		switch u, table, called := users[key], r.tables[relation], users[userKey{true, function}]; {
		case u == nil:
		case table != nil:
			columns := slices.DeleteFunc(table.named(numbers), func(name string) bool { return name == "" })
			u.use(Use{Of: table.Name.String(), Columns: nilIfEmpty(columns), AllColumns: typ != 0})
		case r.types[typ] != nil && typ >= firstLocalOID:
			u.use(Use{Of: r.types[typ].Name.String()})
		case called != nil:
			u.use(Use{Of: called.Name})
		}
	})
}

func nilIfEmpty(names []string) []string {
	if len(names) == 0 {
		return nil
	}
	return names
}
