package report

import (
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/summary"
)

// Report is the result of check and diff.
type Report struct {
	Time  time.Time
	Links []Link
	// Acks has the acknowledgements that hold, by the finding that each is for.
	Acks map[diff.ID]Ack
	// Places has, for a migration, the statement that brings each finding.
	Places map[diff.ID]Place
	// Notes are remarks that decide nothing, such as an ack that matches no finding.
	Notes []string
	// Changes, for diff, has what changed on each side.
	Changes []Changes
	// SavedAt is set where saved snapshots were judged, to the time of the oldest.
	SavedAt time.Time
	// Contracts is set where contracts alone were checked, and not replication.
	Contracts bool
}

// Link is one link with its findings.
type Link struct {
	Name       string   `json:"name"`
	Pair       string   `json:"pair,omitempty"`
	Publisher  Database `json:"publisher,omitzero"`
	Subscriber Database `json:"subscriber,omitzero"`
	// Tables is how many tables were checked.
	Tables int `json:"tables"`
	// Promises is how many promises of contracts were checked and hold.
	Promises int `json:"promises,omitempty"`
	// Planned is set where there is no subscription yet.
	Planned bool `json:"planned,omitempty"`
	// Judged is false where the schemas could not be compared at all. Such a link
	// is open, whatever its findings and acks.
	Judged   bool           `json:"judged"`
	Findings []diff.Finding `json:"-"`
	// Pending is set while a daemon has yet to run the SQL of the pair's contracts. Such a link is open at best.
	Pending bool `json:"pending,omitempty"`
	// Health is nil where no running subscription was examined.
	Health *summary.Health `json:"health,omitempty"`
	// Rows is nil unless rows were compared.
	Rows *Coverage `json:"rows,omitempty"`
}

// Checked reports whether its findings are all that there is to know.
func (l Link) Checked() bool { return l.Judged && !l.Pending }

// Stuck reports whether the link was examined, and is known to be halted.
func (l Link) Stuck() bool {
	return l.Health != nil && slices.ContainsFunc(l.Findings, func(f diff.Finding) bool { return f.Impact == diff.Halts && reproduced(f) })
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

func (r Report) page() page {
	a := assess(r)
	headline := a.headline() + when(!r.SavedAt.IsZero(), ", as saved on "+r.SavedAt.UTC().Format("2006-01-02 at 15:04 UTC"))
	return page{kind: "report", code: a.code(), headline: headline, body: a.layOut, metrics: a.metrics(), annotations: a.annotations(), json: a.json}
}

type findingJSON struct {
	diff.Finding
	*Place
	Ack *Ack `json:"ack,omitempty"`
}

type linkJSON struct {
	Link
	Verdict  diff.Impact `json:"verdict"`
	Headline string      `json:"headline"`
}

type reportJSON struct {
	envelope
	Verdict  diff.Impact   `json:"verdict"`
	Time     time.Time     `json:"time"`
	Links    []linkJSON    `json:"links"`
	Findings []findingJSON `json:"findings"`
	Notes    []string      `json:"notes,omitempty"`
	Changes  []Changes     `json:"changes,omitempty"`
}

func (a assessment) json(e envelope) any { return a.asJSON(e) }

func (a assessment) asJSON(e envelope) reportJSON {
	links, findings := []linkJSON{}, []findingJSON{}
	for _, link := range a.links {
		links = append(links, linkJSON{link.Link, link.verdict(), link.sentence()})
		for _, f := range link.Findings {
			finding := findingJSON{Finding: f}
			if ack, ok := a.Acks[f.ID]; ok {
				finding.Ack = &ack
			}
			if place, ok := a.Places[f.ID]; ok {
				finding.Place = &place
			}
			findings = append(findings, finding)
		}
	}
	slices.SortStableFunc(findings, func(a, b findingJSON) int { return diff.Order(a.Finding, b.Finding) })
	changes := slices.Clone(a.Changes)
	for i := range changes {
		changes[i].Changes = orEmpty(changes[i].Changes)
	}
	return reportJSON{e, a.verdict(), a.Time.UTC(), links, findings, a.Notes, changes}
}

// metrics has the same figures in every run, as graphs need.
func (a assessment) metrics() []metric {
	metrics := []metric{
		{"links", len(a.links)},
		{"unchecked", a.sum(assessedLink.unchecked)},
		{"tables", a.sum(func(l assessedLink) int { return l.Tables })},
	}
	for _, impact := range []diff.Impact{diff.Blocks, diff.Halts, diff.Diverges, diff.Breaks, diff.Open} {
		metrics = append(metrics, metric{string(impact), a.countActive(func(f diff.Finding) bool { return f.Impact == impact })})
	}
	return append(metrics,
		metric{"reproduced", a.countActive(reproduced)},
		metric{"acknowledged", a.sum(func(l assessedLink) int { return len(l.acked) })},
		metric{"harmless", a.sum(func(l assessedLink) int { return len(l.harmless) })})
}
