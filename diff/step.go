package diff

import (
	"encoding/json"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
)

// Side is one end of a link.
type Side string

// The two sides.
const (
	Publisher  Side = "publisher"
	Subscriber Side = "subscriber"
)

// Action is what a repair step does.
type Action string

// The actions. Those with no entry in statements take more than one statement.
const (
	CreateSchema      Action = "create-schema"
	CreateExtension   Action = "create-extension"
	DropSchema        Action = "drop-schema"
	DropExtension     Action = "drop-extension"
	DropType          Action = "drop-type"
	CreateType        Action = "create-type"
	CreateDomain      Action = "create-domain"
	AddLabel          Action = "add-label"
	RenameLabel       Action = "rename-label"
	AddField          Action = "add-field"
	DropField         Action = "drop-field"
	RenameType        Action = "rename-type"
	AddDomainCheck    Action = "add-domain-check"
	SetDomainNotNull  Action = "set-domain-not-null"
	DropDomainCheck   Action = "drop-domain-check"
	DropDomainNotNull Action = "drop-domain-not-null"

	CreateTable     Action = "create-table"
	RenameTable     Action = "rename-table"
	MoveTable       Action = "move-table"
	DropTable       Action = "drop-table"
	Inherit         Action = "inherit"
	NoInherit       Action = "no-inherit"
	AttachPartition Action = "attach-partition"
	DetachPartition Action = "detach-partition"
	SetLogged       Action = "set-logged"
	AddColumn       Action = "add-column"
	RenameColumn    Action = "rename-column"
	DropColumn      Action = "drop-column"
	AlterType       Action = "alter-type"
	SetNotNull      Action = "set-not-null"
	DropNotNull     Action = "drop-not-null"
	SetDefault      Action = "set-default"
	DropIdentity    Action = "drop-identity"
	CreateIndex     Action = "create-index"
	ForceSecurity   Action = "force-row-security"
	DisableTrigger  Action = "disable-trigger"
	DropView        Action = "drop-view"
	CreateView      Action = "create-view"
	DropDependent   Action = "drop-dependent"
	CreateDependent Action = "create-dependent"
	DropDefault     Action = "drop-default"
	DropExpression  Action = "drop-expression"
	AddConstraint   Action = "add-constraint"
	DropConstraint  Action = "drop-constraint"
	DropIndex       Action = "drop-index"
	SetIdentity     Action = "set-identity"
	NoForceSecurity Action = "no-force-row-security"
	ResetTrigger    Action = "reset-trigger"
	Grant           Action = "grant"
	SetSearchPath   Action = "set-search-path"

	Publish             Action = "publish"
	SetPublication      Action = "set-publication"
	RefreshSubscription Action = "refresh-subscription"
	EnableSubscription  Action = "enable-subscription"
	SetSubscription     Action = "set-subscription"
	Unpublish           Action = "unpublish"
	DisableSubscription Action = "disable-subscription"
	// RefreshWithoutCopy subscribes new tables from where the stream stands.
	RefreshWithoutCopy Action = "refresh-without-copy"

	// Backfill copies existing rows' values, which no change will carry.
	Backfill Action = "backfill"
	// DeleteConflicts deletes the subscriber's rows that hold keys which the backlog needs.
	DeleteConflicts Action = "delete-conflicts"
	// EmptyTable deletes the rows that are in the way of a table's initial copy.
	EmptyTable Action = "empty-table"
	// Wait lets the subscriber apply its backlog before the next step.
	Wait Action = "wait"
	// Decide is a step that takes a person's judgement.
	Decide Action = "decide"
)

// statements render the actions. {object} is the object without its column,
// {name} is Step.Name quoted, and {definition} is Step.Definition as it stands.
var statements = map[Action]string{
	CreateSchema:      "CREATE SCHEMA IF NOT EXISTS {object}",
	CreateExtension:   "CREATE EXTENSION IF NOT EXISTS {object} SCHEMA {name}",
	CreateType:        "CREATE TYPE {object} AS {definition}",
	CreateDomain:      "CREATE DOMAIN {object} AS {definition}",
	AddLabel:          "ALTER TYPE {object} ADD VALUE IF NOT EXISTS {definition}",
	RenameLabel:       "ALTER TYPE {object} RENAME VALUE {definition}",
	AddField:          "ALTER TYPE {object} ADD ATTRIBUTE {name} {definition}",
	DropField:         "ALTER TYPE {object} DROP ATTRIBUTE {name}",
	RenameType:        "ALTER TYPE {object} RENAME TO {name}",
	DropSchema:        "DROP SCHEMA {object}",
	DropExtension:     "DROP EXTENSION {object}",
	DropType:          "DROP TYPE {object}",
	AddDomainCheck:    "ALTER DOMAIN {object} ADD {definition}",
	SetDomainNotNull:  "ALTER DOMAIN {object} SET NOT NULL",
	DropDomainCheck:   "ALTER DOMAIN {object} DROP CONSTRAINT {name}",
	DropDomainNotNull: "ALTER DOMAIN {object} DROP NOT NULL",

	CreateTable:     "CREATE TABLE {object} {definition}",
	RenameTable:     "ALTER TABLE {object} RENAME TO {name}",
	MoveTable:       "ALTER TABLE {object} SET SCHEMA {name}",
	DropTable:       "DROP TABLE {object}",
	Inherit:         "ALTER TABLE {object} INHERIT {definition}",
	NoInherit:       "ALTER TABLE {object} NO INHERIT {definition}",
	AttachPartition: "ALTER TABLE {object} ATTACH PARTITION {definition}",
	DetachPartition: "ALTER TABLE {object} DETACH PARTITION {definition}",
	SetLogged:       "ALTER TABLE {object} SET LOGGED",
	AddColumn:       "ALTER TABLE {object} ADD COLUMN {column} {definition}",
	RenameColumn:    "ALTER TABLE {object} RENAME COLUMN {column} TO {name}",
	DropColumn:      "ALTER TABLE {object} DROP COLUMN {column}",
	AlterType:       "ALTER TABLE {object} ALTER COLUMN {column} TYPE {definition}",
	SetNotNull:      "ALTER TABLE {object} ALTER COLUMN {column} SET NOT NULL",
	DropNotNull:     "ALTER TABLE {object} ALTER COLUMN {column} DROP NOT NULL",
	SetDefault:      "ALTER TABLE {object} ALTER COLUMN {column} SET DEFAULT {definition}",
	DropIdentity:    "ALTER TABLE {object} ALTER COLUMN {column} DROP IDENTITY",
	CreateIndex:     "CREATE {definition}",
	ForceSecurity:   "ALTER TABLE {object} FORCE ROW LEVEL SECURITY",
	DisableTrigger:  "ALTER TABLE {object} DISABLE TRIGGER {name}",
	DropView:        "DROP {definition} {object}",
	CreateView:      "CREATE {definition}",
	DropDependent:   "DROP {definition} {name} ON {object}",
	CreateDependent: "CREATE {definition}",
	DropDefault:     "ALTER TABLE {object} ALTER COLUMN {column} DROP DEFAULT",
	DropExpression:  "ALTER TABLE {object} ALTER COLUMN {column} DROP EXPRESSION",
	AddConstraint:   "ALTER TABLE {object} ADD {definition}",
	DropConstraint:  "ALTER TABLE {object} DROP CONSTRAINT {name}",
	DropIndex:       "DROP INDEX {object}",
	SetIdentity:     "ALTER TABLE {object} REPLICA IDENTITY {definition}",
	NoForceSecurity: "ALTER TABLE {object} NO FORCE ROW LEVEL SECURITY",
	ResetTrigger:    "ALTER TABLE {object} ENABLE TRIGGER {name}",
	Grant:           "GRANT {definition} TO {name}",
	SetSearchPath:   "ALTER FUNCTION {definition}",

	Publish:             "ALTER PUBLICATION {name} ADD TABLE {object} {definition}",
	SetPublication:      "ALTER PUBLICATION {object} SET ({definition})",
	RefreshSubscription: "ALTER SUBSCRIPTION {object} REFRESH PUBLICATION",
	EnableSubscription:  "ALTER SUBSCRIPTION {object} ENABLE",
	SetSubscription:     "ALTER SUBSCRIPTION {object} SET ({definition})",
	Unpublish:           "ALTER PUBLICATION {name} DROP TABLE {object}",
	DisableSubscription: "ALTER SUBSCRIPTION {object} DISABLE",
	RefreshWithoutCopy:  "ALTER SUBSCRIPTION {object} REFRESH PUBLICATION WITH (copy_data = false)",
}

// Step is one step of a repair.
type Step struct {
	Side   Side   `json:"side"`
	Action Action `json:"action"`
	Object Object `json:"object"`
	// Name is the second name that the action takes, unquoted: a new name, a
	// constraint, a role.
	Name string `json:"name,omitempty"`
	// Definition is the action's argument as SQL: a type, a list of columns.
	Definition string `json:"definition,omitempty"`
	// Note gives the reason, or says what to do where there is no SQL.
	Note string `json:"note,omitempty"`
}

// SQL returns the step's statement, or "" if it has none.
func (s Step) SQL() string {
	statement := statements[s.Action]
	if statement == "" {
		return ""
	}
	if s.Definition == "" {
		statement = strings.TrimSuffix(statement, " {definition}")
	}
	return strings.NewReplacer(
		"{object}", ident.Join(s.Object.Schema, s.Object.Name), "{column}", ident.Quote(s.Object.Column),
		"{name}", ident.Quote(s.Name), "{definition}", s.Definition,
	).Replace(statement) + ";"
}

// MarshalJSON adds the rendered statement as "sql".
func (s Step) MarshalJSON() ([]byte, error) {
	type fields Step
	return json.Marshal(struct {
		fields
		SQL string `json:"sql,omitempty"`
	}{fields(s), s.SQL()})
}
