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

// The actions. Those with no entry in statements are for a person to carry out.
const (
	CreateSchema      Action = "create-schema"
	CreateExtension   Action = "create-extension"
	CreateType        Action = "create-type"
	CreateDomain      Action = "create-domain"
	AddLabel          Action = "add-label"
	RenameLabel       Action = "rename-label"
	AddField          Action = "add-field"
	DropDomainCheck   Action = "drop-domain-check"
	DropDomainNotNull Action = "drop-domain-not-null"

	CreateTable     Action = "create-table"
	RenameTable     Action = "rename-table"
	MoveTable       Action = "move-table"
	DropTable       Action = "drop-table"
	Inherit         Action = "inherit"
	AddColumn       Action = "add-column"
	RenameColumn    Action = "rename-column"
	DropColumn      Action = "drop-column"
	AlterType       Action = "alter-type"
	SetNotNull      Action = "set-not-null"
	DropNotNull     Action = "drop-not-null"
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

	// Backfill copies existing rows' values, which no change will carry.
	Backfill Action = "backfill"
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
	DropDomainCheck:   "ALTER DOMAIN {object} DROP CONSTRAINT {name}",
	DropDomainNotNull: "ALTER DOMAIN {object} DROP NOT NULL",

	CreateTable:     "CREATE TABLE {object} {definition}",
	RenameTable:     "ALTER TABLE {object} RENAME TO {name}",
	MoveTable:       "ALTER TABLE {object} SET SCHEMA {name}",
	DropTable:       "DROP TABLE {object}",
	Inherit:         "ALTER TABLE {object} INHERIT {definition}",
	AddColumn:       "ALTER TABLE {object} ADD COLUMN {column} {definition}",
	RenameColumn:    "ALTER TABLE {object} RENAME COLUMN {column} TO {name}",
	DropColumn:      "ALTER TABLE {object} DROP COLUMN {column}",
	AlterType:       "ALTER TABLE {object} ALTER COLUMN {column} TYPE {definition}",
	SetNotNull:      "ALTER TABLE {object} ALTER COLUMN {column} SET NOT NULL",
	DropNotNull:     "ALTER TABLE {object} ALTER COLUMN {column} DROP NOT NULL",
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

	Publish:             "ALTER PUBLICATION {name} ADD TABLE {object}",
	SetPublication:      "ALTER PUBLICATION {object} SET ({definition})",
	RefreshSubscription: "ALTER SUBSCRIPTION {object} REFRESH PUBLICATION",
	EnableSubscription:  "ALTER SUBSCRIPTION {object} ENABLE",
	SetSubscription:     "ALTER SUBSCRIPTION {object} SET ({definition})",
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

// SQL returns the step's statement, or "" if a person has to carry it out.
func (s Step) SQL() string {
	statement := statements[s.Action]
	if statement == "" {
		return ""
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
