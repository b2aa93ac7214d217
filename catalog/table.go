package catalog

// TableKind tells tables from the other relations that can bear their name.
type TableKind string

// The kinds of relation that a snapshot lists.
const (
	OrdinaryTable    TableKind = "table"
	PartitionedTable TableKind = "partitioned table"
	View             TableKind = "view"
	MaterializedView TableKind = "materialized view"
	ForeignTable     TableKind = "foreign table"
)

// Identity is a table's REPLICA IDENTITY setting.
type Identity string

// The replica identities.
const (
	IdentityDefault Identity = "default"
	IdentityNothing Identity = "nothing"
	IdentityFull    Identity = "full"
	IdentityIndex   Identity = "index"
)

// Table is a table, or another relation in a table's namespace. Only tables
// have columns listed. Tables may share what they have in common, such as a list
// of columns or a default, so copy a part before changing it.
type Table struct {
	Name     Name      `json:"name"`
	OID      OID       `json:"oid"`
	Kind     TableKind `json:"kind"`
	Unlogged bool      `json:"unlogged,omitempty"`
	Owner    string    `json:"owner"`
	Comment  string    `json:"comment,omitempty"`
	Identity Identity  `json:"replica_identity"`

	RowSecurity      bool `json:"row_security,omitempty"`
	ForceRowSecurity bool `json:"force_row_security,omitempty"`

	Columns     []Column     `json:"columns,omitempty"`
	Checks      []Check      `json:"checks,omitempty"`
	Indexes     []Index      `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	Triggers    []Trigger    `json:"triggers,omitempty"`

	// PartitionKey is set on a partitioned table.
	PartitionKey *PartitionKey `json:"partition_key,omitempty"`
	// PartitionOf and Bound are set on a partition. Bound reads FOR VALUES … or
	// DEFAULT, with times in UTC.
	PartitionOf Name   `json:"partition_of,omitzero"`
	Bound       string `json:"bound,omitempty"`
	// Inherits lists the parents in plain inheritance.
	Inherits []Name `json:"inherits,omitempty"`
}

// IsTable reports whether replication can write to the relation.
func (t *Table) IsTable() bool { return t.Kind == OrdinaryTable || t.Kind == PartitionedTable }

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *Column {
	for i := range t.Columns {
		if t.Columns[i].Name == name {
			return &t.Columns[i]
		}
	}
	return nil
}

// Generation says how PostgreSQL makes a column's values, where it does.
type Generation string

// The kinds of generated and identity column.
const (
	Stored            Generation = "stored"
	Virtual           Generation = "virtual"
	IdentityAlways    Generation = "identity always"
	IdentityByDefault Generation = "identity by default"
)

// Column is a table's column.
type Column struct {
	Name string `json:"name"`
	// Number is attnum, which survives a rename and is never used twice.
	Number  int16 `json:"number,omitempty"`
	NotNull bool  `json:"not_null,omitempty"`
	// NotValid marks a NOT NULL that rows older than it may break.
	NotValid bool `json:"not_valid,omitempty"`
	// Type is never nil. Columns of the same type share it.
	Type *TypeRef `json:"type"`
	// Default is the default, or the formula of a computed column.
	Default   *Expr      `json:"default,omitempty"`
	Generated Generation `json:"generated,omitempty"`
	Comment   string     `json:"comment,omitempty"`
}

// Computed reports whether the column is GENERATED ALWAYS AS (formula).
func (c *Column) Computed() bool { return c.Generated == Stored || c.Generated == Virtual }

// Check is a CHECK constraint of a table or a domain.
type Check struct {
	Name string `json:"name"`
	Expr *Expr  `json:"expr"`
	// NotValid checks bind new rows, and say nothing of older ones.
	NotValid    bool `json:"not_valid,omitempty"`
	NotEnforced bool `json:"not_enforced,omitempty"`
	// Inherited checks come from a parent, and can be dropped only there.
	Inherited bool `json:"inherited,omitempty"`
}

// Index is an index, with the constraint that it enforces, if any.
type Index struct {
	Name   string     `json:"name"`
	Method string     `json:"method"`
	Keys   []IndexKey `json:"keys"`
	// Include lists the columns that are stored without being keys.
	Include []string `json:"include,omitempty"`
	// Exprs is the comma-separated list of the keys that are expressions.
	Exprs     *Expr `json:"exprs,omitempty"`
	Predicate *Expr `json:"predicate,omitempty"`

	Unique           bool `json:"unique,omitempty"`
	Primary          bool `json:"primary,omitempty"`
	Exclusion        bool `json:"exclusion,omitempty"`
	NullsNotDistinct bool `json:"nulls_not_distinct,omitempty"`
	Deferrable       bool `json:"deferrable,omitempty"`
	// Constraint is set where the index belongs to a constraint of its name.
	Constraint bool `json:"constraint,omitempty"`
	// Identity is set on the index of REPLICA IDENTITY USING INDEX.
	Identity bool `json:"identity,omitempty"`
	// Inherited indexes are partitions of the parent table's index.
	Inherited bool `json:"inherited,omitempty"`
	// Invalid indexes are not trusted to cover all rows. They are still kept up,
	// and still refuse duplicates, unless they are also Unready.
	Invalid bool `json:"invalid,omitempty"`
	Unready bool `json:"unready,omitempty"`
}

// IndexKey is one key of an index.
type IndexKey struct {
	// Column is empty where the key is the next of [Index.Exprs].
	Column string `json:"column,omitempty"`
	// Collation is set where it is not the database's default.
	Collation Name `json:"collation,omitzero"`
	// Class is the operator class, where it is not the type's default.
	Class Name `json:"class,omitzero"`
	// Type is what an expression is stored as.
	Type *TypeRef `json:"type,omitempty"`
	// Operator is the key's operator in an exclusion constraint.
	Operator string `json:"operator,omitempty"`
}

// ForeignKey is a foreign key, listed at the table that refers.
type ForeignKey struct {
	Name       string   `json:"name"`
	Columns    []string `json:"columns"`
	References Name     `json:"references"`
	Inherited  bool     `json:"inherited,omitempty"`
}

// Firing says in which sessions a trigger fires.
type Firing string

// The firing modes. The apply worker runs FiresOnReplica and FiresAlways only.
const (
	FiresOnOrigin  Firing = "origin"
	FiresOnReplica Firing = "replica"
	FiresAlways    Firing = "always"
	FiresNever     Firing = "disabled"
)

// Trigger is a user's trigger, or a constraint's trigger that has been set to
// fire on a replica.
type Trigger struct {
	Name     string     `json:"name"`
	Function Signature  `json:"function"`
	Fires    Firing     `json:"fires"`
	On       Operations `json:"on"`
	Before   bool       `json:"before,omitempty"`
	PerRow   bool       `json:"per_row,omitempty"`
	// Columns are those of UPDATE OF.
	Columns []string `json:"columns,omitempty"`
}

// Strategy is how a table is partitioned.
type Strategy string

// The partitioning strategies.
const (
	ByRange Strategy = "range"
	ByList  Strategy = "list"
	ByHash  Strategy = "hash"
)

// PartitionKey is a table's PARTITION BY clause.
type PartitionKey struct {
	Strategy Strategy `json:"strategy"`
	// Columns has an empty string where the key is the next of Exprs.
	Columns []string `json:"columns"`
	Exprs   *Expr    `json:"exprs,omitempty"`
	// Collations has those of the keys that do not use the database's default, in their order.
	Collations []Name `json:"collations,omitempty"`
}
