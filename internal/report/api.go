package report

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/doctor"
	"github.com/schemalag/schemalag/internal/history"
)

// Report is the result of check and diff.
type Report struct {
	Time  time.Time
	Links []Link
	// Acks has the acknowledgements that hold, by the finding that each is for.
	Acks map[diff.ID]Ack
	// Notes are remarks that decide nothing, such as an ack that matches no finding.
	Notes []string
	// Changes, for diff, has what changed on each side.
	Changes []Changes
}

// Link is one link with its findings.
type Link struct {
	Name       string   `json:"name"`
	Pair       string   `json:"pair,omitempty"`
	Publisher  Database `json:"publisher,omitzero"`
	Subscriber Database `json:"subscriber,omitzero"`
	// Tables is how many tables were checked.
	Tables int `json:"tables"`
	// Planned is set where there is no subscription yet.
	Planned bool `json:"planned,omitempty"`
	// Judged is false where the schemas could not be compared at all. Such a link
	// is open, whatever its findings and acks.
	Judged   bool           `json:"judged"`
	Findings []diff.Finding `json:"-"`
}

// Database is one side of a link.
type Database struct {
	// Address is address/database.
	Address string `json:"address"`
	// Version is server_version_num, or 0 if the server did not answer.
	Version int `json:"version,omitempty"`
}

// DatabaseOf describes the database that a snapshot came from.
func DatabaseOf(server catalog.Server) Database { return Database{server.String(), server.Version} }

// Changes is what changed on one side between two sources, such as a label and "live".
type Changes struct {
	Pair    string           `json:"pair,omitempty"`
	Side    diff.Side        `json:"side"`
	From    string           `json:"from"`
	To      string           `json:"to"`
	Changes []history.Change `json:"changes"`
}

// Ack is a person's acceptance of a finding.
type Ack struct {
	Reason string `json:"reason"`
	By     string `json:"by,omitempty"`
	// Until is zero if it does not expire.
	Until time.Time `json:"until,omitzero"`
}

// Acks is the result of ack.
type Acks struct {
	Action AckAction
	Acks   []Acked
}

// AckAction is what became of the acks in a list.
type AckAction string

// The actions.
const (
	AcksAdded    AckAction = "added"
	AcksRemoved  AckAction = "removed"
	AcksExisting AckAction = "existing"
)

// Acked is an ack with the finding that it is for.
type Acked struct {
	ID     diff.ID       `json:"id"`
	Link   string        `json:"link"`
	Rule   diff.RuleName `json:"rule"`
	Object diff.Object   `json:"object"`
	Ack
}

// History is the result of history, in any order. It is shown newest first.
type History []Entry

// Entry is one snapshot of one side, with what changed since the one before.
type Entry struct {
	Time time.Time   `json:"time"`
	LSN  catalog.LSN `json:"lsn"`
	Pair string      `json:"pair,omitempty"`
	Side diff.Side   `json:"side"`
	// Address is address/database.
	Address string `json:"address"`
	Label   string `json:"label,omitempty"`
	// First is set where there is no earlier snapshot to compare with.
	First   bool             `json:"first,omitempty"`
	Changes []history.Change `json:"changes"`
}

// Doctor is the result of doctor, a result for each pair.
type Doctor []doctor.Result

// Saved is the result of snapshot. It has a label, a path or both.
type Saved struct {
	Label    string
	Path     string
	Sides    []SavedSide
	Warnings []string
}

// SavedSide is one database in a saved snapshot.
type SavedSide struct {
	Pair string    `json:"pair,omitempty"`
	Side diff.Side `json:"side"`
	Database
	LSN    catalog.LSN `json:"lsn"`
	Tables int         `json:"tables"`
}

// Outcomes is the result of a command that does a few things, each of which
// can fail, such as notify test and init. One failure makes the exit code 3.
type Outcomes struct {
	// Headline is the first line if nothing failed.
	Headline string
	Outcomes []Outcome
	// Next lists commands to run next.
	Next []string
}

// Outcome is how one thing went.
type Outcome struct {
	Name    string `json:"name"`
	OK      bool   `json:"ok"`
	Message string `json:"message"`
}

// Failure is a command that could not do its work: bad usage, or a bad file.
type Failure struct {
	Err error
	// Hint says what to try next.
	Hint string
}

// Rules is the list of rules, for explain without a name.
type Rules []diff.Rule
