package incident

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/notify"
)

const (
	contractUnreadable diff.RuleName = "contract-unreadable"
	contractShadow     diff.RuleName = "contract-shadow-differs"

	promiseHolds = "the same check of the contract passes now"
	promiseGone  = "no contract in force promises this any more"
)

// Contracts says what a view knows of contracts. It is zero where there are none.
type Contracts struct {
	// Promises are those of the versions in force.
	Promises []diff.Promise
	// Versions stand for all versions that were read, retired or not.
	Versions []diff.Promise
	// Pending is set while their SQL has yet to run, so that no finding about them can be known to be gone.
	Pending bool
	// Alone is set where replication was not checked, and Shadowed where old and new readers were compared.
	Alone, Shadowed bool
}

// Kept reports whether the incident was of a promise that has been checked again, and holds.
func (in *Incident) Kept() bool { return in.Closure != nil && in.Closure.Reason == promiseHolds }

func sameVersion(a, b *diff.Promise) bool { return a.Contract == b.Contract && a.Version == b.Version }

// ofTwoVersions reports whether a finding rests on another version's file besides its own.
func ofTwoVersions(f *diff.Finding) bool {
	return slices.Contains([]diff.RuleName{"contract-version-unreadable", "contract-version-meaning", "contract-no-retirement", contractShadow}, f.Rule)
}

// suffice reports whether the files that were read are enough to make the finding again.
func (c Contracts) suffice(f *diff.Finding) bool {
	if f.Rule == contractUnreadable {
		return len(c.Versions) > 0 && !c.Alone
	}
	own := func(v diff.Promise) bool { return sameVersion(&v, f.Promise) }
	other := func(v diff.Promise) bool { return v.Contract == f.Promise.Contract && !own(v) }
	return slices.ContainsFunc(c.Versions, own) && (!ofTwoVersions(f) || slices.ContainsFunc(c.Versions, other))
}

// absentPromise is [round.absent] for a finding about a contract.
func (r *round) absentPromise(in *Incident) {
	f, contracts := &in.Finding, r.view.Contracts
	read := contracts.suffice(f)
	switch {
	case contracts.Pending:
	// Commands and the daemon may be given different files, and only the daemon shadows by itself.
	case r.command && (!read || r.daemons(in) || f.Rule == contractShadow):
	case !r.command && !in.Noted.IsZero() && (!read || r.now.Sub(in.Noted) < daemonLag):
	case f.Rule == contractShadow && !contracts.Shadowed:
		r.drop(in, "its readers are no longer compared")
	case f.Rule != contractUnreadable && slices.ContainsFunc(r.view.Findings, func(other diff.Finding) bool {
		return other.Rule == contractUnreadable && (!read || ofTwoVersions(f)) || f.Impact.Trouble() && r.keepsFromChecking(&other, f)
	}):
	default:
		r.end(in)
	}
}

// keepsFromChecking reports whether one finding may be why another is not made.
func (r *round) keepsFromChecking(cover, f *diff.Finding) bool {
	if cover.Promise == nil || !sameVersion(cover.Promise, f.Promise) {
		return false
	}
	a, b := cover.Object, f.Object
	around := a.Schema == "" || a.Table() == b.Table() && (a.Column == "" || b.Column == "" || a.Column == b.Column)
	switch {
	case Missing(cover):
		// An example or a mapper may rely on any column of its table.
		return around || a.Table() == b.Table() && (f.Rule == "contract-example" || f.Rule == "contract-mapper")
	case cover.Impact != diff.Open:
		return false
	case r.inCatalogs(f):
		return a == b // a role that is refused for good must not keep a rename from ending
	}
	return around
}

// inCatalogs reports whether a finding needs none of its contract's SQL. One about a view does.
func (r *round) inCatalogs(f *diff.Finding) bool {
	return f.Status == diff.Predicted && !slices.ContainsFunc([]*catalog.Snapshot{r.view.Publisher, r.view.Subscriber}, func(s *catalog.Snapshot) bool {
		return s != nil && s.Table(f.Object.Table()) != nil && !s.Table(f.Object.Table()).IsTable()
	})
}

// Missing reports whether a finding says that a promised table or column is not there, so that its other promises go unchecked.
func Missing(f *diff.Finding) bool { return f.Rule == "contract-gone" || f.Rule == "contract-renamed" }

// promiseEnding says why a finding about a contract is gone.
func (r *round) promiseEnding(f *diff.Finding) string {
	if slices.ContainsFunc(r.view.Contracts.Promises, func(p diff.Promise) bool {
		return sameVersion(&p, f.Promise) && (p.Object == f.Object || !onTable(f))
	}) {
		return promiseHolds
	}
	return promiseGone
}

// audience is equal for incidents that may share a message.
type audience struct {
	link, channel string
	contract      bool
}

func audienceOf(in *Incident) audience {
	if p := in.Finding.Promise; p != nil {
		return audience{in.Finding.Link, p.Channel, true}
	}
	return audience{link: in.Finding.Link}
}

// reachFacts names the contracts and owners of the findings, and what depends on their objects.
func reachFacts(group []*Incident) (facts []notify.Fact) {
	const shown = 8
	add := func(label string, values []string, more int) {
		if len(values) > 0 {
			facts = append(facts, notify.Fact{Label: label, Value: strings.Join(values[:min(shown, len(values))], "; ") + andMore(more+max(len(values)-shown, 0))})
		}
	}
	ofPromise := func(text func(*diff.Promise) string) []string {
		return distinct(group, func(f *diff.Finding) string {
			if f.Promise == nil {
				return ""
			}
			return strings.TrimSpace(text(f.Promise))
		})
	}
	add("Contract", ofPromise(func(p *diff.Promise) string { return p.Title() + " " + p.Version }), 0)
	add("Owner", ofPromise(func(p *diff.Promise) string { return p.Owner + " " + p.Channel }), 0)

	var dependents []string
	seen, more := map[diff.Dependent]bool{}, 0
	for _, in := range group {
		more = max(more, in.Finding.MoreDependents)
		for _, d := range in.Finding.Dependents {
			if own := in.Finding.Promise; !seen[d] && (own == nil || d.Kind != diff.DependentContract || d.Name != own.Contract) {
				seen[d], dependents = true, append(dependents, d.String())
			}
		}
	}
	add("Depends on it", dependents, more)
	return facts
}
