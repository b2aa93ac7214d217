package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// maxNesting bounds how deep types and partitions may nest in a file, which
// also refuses one in which they form a circle.
const maxNesting = 64

// validate normalises a decoded snapshot, and checks what its users rely on.
func (s *Snapshot) validate() error {
	if s.Server.Major() < OldestMajor || s.Server.Database == "" {
		return errors.New("the server's version or database is missing")
	}
	if slices.Contains(s.Tables, nil) || slices.Contains(s.Types, nil) || slices.Contains(s.Functions, nil) ||
		slices.Contains(s.Publications, nil) || slices.Contains(s.Subscriptions, nil) || slices.Contains(s.Dependents, nil) {
		return errors.New("a list holds null")
	}
	s.normalize()
	depths := map[*Type]int{}
	for _, t := range s.Types {
		if _, err := s.typeDepth(&TypeRef{Name: t.Name}, depths, 0); err != nil {
			return fmt.Errorf("type %s: %w", t.Name, err)
		}
	}
	for i, t := range s.Tables {
		if i > 0 && s.Tables[i-1].Name == t.Name {
			return fmt.Errorf("table %s is listed twice", t.Name)
		}
		if err := s.validateTable(t); err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
	}
	for _, p := range s.Publications {
		for _, listed := range p.Tables {
			t := s.Table(listed.Name)
			if t == nil || t.lacksAny(listed.Columns) {
				return fmt.Errorf("publication %s names %s or a column of it, which is missing", p.Name, listed.Name)
			}
		}
	}
	for _, d := range s.Dependents {
		if err := d.validate(); err != nil {
			return fmt.Errorf("dependent %s: %w", d.Name, err)
		}
	}
	for e := range s.Exprs() {
		if e.Fingerprint == "" {
			return errors.New("an expression has no fingerprint")
		}
	}
	return nil
}

func (s *Snapshot) typeDepth(ref *TypeRef, depths map[*Type]int, level int) (int, error) {
	if ref == nil {
		return 0, errors.New("a type is missing")
	}
	t := s.Type(ref.Name)
	if t == nil {
		return 0, fmt.Errorf("type %s is not listed", ref.Name)
	}
	depth, known := depths[t]
	if level+depth > maxNesting {
		return 0, fmt.Errorf("types nest more than %d deep", maxNesting)
	}
	if known {
		return depth, nil
	}
	if !among(typeKinds, t.Kind) {
		return 0, fmt.Errorf("%q is not a kind of type", t.Kind)
	}
	var parts []*TypeRef
	if t.Of != nil || t.Kind != BaseType && t.Kind != EnumType && t.Kind != CompositeType {
		parts = append(parts, t.Of)
	}
	for _, field := range t.Fields {
		parts = append(parts, field.Type)
	}
	for _, part := range parts {
		below, err := s.typeDepth(part, depths, level+1)
		if err != nil {
			return 0, err
		}
		depth = max(depth, below+1)
	}
	depths[t] = depth
	return depth, validateChecks(t.Checks)
}

func (s *Snapshot) validateTable(t *Table) error {
	if !among(tableKinds, t.Kind) || !among(identities, t.Identity) {
		return fmt.Errorf("kind %q or replica identity %q is not known", t.Kind, t.Identity)
	}
	for _, c := range t.Columns {
		if c.Type == nil || s.Type(c.Type.Name) == nil {
			return fmt.Errorf("the type of column %q is missing", c.Name)
		}
		if c.Generated != "" && !among(generations, c.Generated) || c.Computed() && c.Default == nil {
			return fmt.Errorf("column %q is generated, and does not say how", c.Name)
		}
	}
	for _, x := range t.Indexes {
		for _, key := range x.Keys {
			if key.Column == "" && (x.Exprs == nil || key.Type == nil || s.Type(key.Type.Name) == nil) || key.Column != "" && t.Column(key.Column) == nil || t.lacksAny(x.Include) {
				return fmt.Errorf("index %q has a column that the table lacks", x.Name)
			}
		}
	}
	if (t.Kind == PartitionedTable) != (t.PartitionKey != nil) {
		return errors.New("its kind and its partition key disagree")
	}
	for at, level := t, 0; !at.PartitionOf.IsZero(); level++ {
		parent := s.Table(at.PartitionOf)
		if parent == nil || parent.PartitionKey == nil || level == maxNesting {
			return fmt.Errorf("its parent %s is missing, or partitions nest more than %d deep", at.PartitionOf, maxNesting)
		}
		if at.IsTable() && (len(at.Columns) != len(parent.Columns) ||
			slices.ContainsFunc(at.Columns, func(c Column) bool { return parent.Column(c.Name) == nil })) {
			return fmt.Errorf("its columns are not those of its parent %s", parent.Name)
		}
		at = parent
	}
	return validateChecks(t.Checks)
}

func validateChecks(checks []Check) error {
	for _, c := range checks {
		if c.Expr == nil {
			return fmt.Errorf("constraint %q has no expression", c.Name)
		}
	}
	return nil
}

func (t *Table) lacksAny(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool { return t.Column(name) == nil })
}

func among[T comparable](codes map[byte]T, value T) bool {
	for known := range maps.Values(codes) {
		if known == value {
			return true
		}
	}
	return false
}
