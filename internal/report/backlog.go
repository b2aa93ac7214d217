package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/summary"
	"github.com/schemalag/schemalag/replication"
)

// Backlogs is the result of backlog.
type Backlogs []Backlog

// Backlog is a checked link, with what waits for it.
type Backlog struct {
	Link
	backlog.Listing
}

// standing returns the findings that say how the subscription is doing, the
// worst first. Predictions about writes that do not wait are for check.
func (b Backlog) standing() []diff.Finding {
	return slices.DeleteFunc(slices.SortedStableFunc(slices.Values(b.Findings), worstFirst), func(f diff.Finding) bool {
		return b.Judged && (f.Impact != diff.Halts || !reproduced(f)) &&
			!slices.Contains([]diff.RuleName{"missing-slot", "unmatched-subscription", "unsettled"}, f.Rule)
	})
}

// foretold reports whether a change that waits may set off predicted trouble.
func (b Backlog) foretold() bool {
	return slices.ContainsFunc(b.Findings, func(f diff.Finding) bool { return f.Impact.Trouble() && b.cites(f) })
}

func (b Backlog) cites(f diff.Finding) bool {
	return slices.ContainsFunc(b.Transactions, func(e backlog.Entry) bool {
		return slices.ContainsFunc(e.Reasons, func(r backlog.Reason) bool { return r.ID == f.ID })
	})
}

func (b Backlog) complete() bool { return b.Ending == replication.EndOfBacklog }

func (b Backlog) code() Code {
	switch standing := b.standing(); {
	case b.Stop != nil || b.Totals.Refused > 0 || b.Refusal != "":
		return Critical
	case len(standing) > 0 && codeOf(standing[0]) != Unknown:
		return codeOf(standing[0])
	case b.foretold():
		return Warning
	case len(standing) > 0 || !b.complete() || len(b.Gaps) > 0 || b.Totals.Suspected > 0:
		return Unknown
	}
	return OK
}

func (b Backlog) title() string { return assessedLink{Link: b.Link}.title() }

func (b Backlog) sentence() string {
	stop, standing := b.Stop, b.standing()
	if i := slices.IndexFunc(b.Transactions, func(e backlog.Entry) bool { return e.Verdict == backlog.Refused }); stop == nil && i >= 0 {
		stop = &b.Transactions[i]
	}
	switch {
	case stop != nil:
		return fmt.Sprintf("%s stops at transaction %d, LSN %s%s", b.title(), stop.XID, stop.LSN, b.cause(*stop))
	case b.Refusal != "":
		return b.title() + " stops where the publisher fails to decode its backlog"
	case len(standing) > 0:
		f := standing[0]
		return b.title() + " " + summary.Consequence(f) + when(f.Impact.Trouble(), " ("+string(f.Rule)+")") + when(b.Ending != "", "; "+b.waits())
	case b.Ending == "":
		return b.title() + ": its backlog could not be read"
	}
	return b.title() + ": " + b.waits()
}

func (b Backlog) cause(stop backlog.Entry) string {
	switch {
	case len(stop.Reasons) > 0:
		return fmt.Sprintf(": %s%s on %s", when(stop.Verdict != backlog.Refused, "most likely "), stop.Reasons[0].Rule, stop.Reasons[0].Object)
	case stop.Verdict == backlog.Refused:
		return ": the publisher cannot send it"
	}
	return ", for a cause that was not found"
}

// waits sums up a backlog in which nothing is refused.
func (b Backlog) waits() string {
	n := b.Totals.Transactions
	waiting := english.Plural(n, "transaction waits", "transactions wait")
	switch {
	case !b.complete():
		return fmt.Sprintf("its backlog was read only in part (%s), so it may stop further on", count(n, "transaction"))
	case n == 0:
		return "nothing waits"
	case b.Totals.Suspected > 0:
		return fmt.Sprintf("%s, of which %d may fail", waiting, b.Totals.Suspected)
	case len(b.Gaps) > 0:
		return waiting + ", which could not be fully checked"
	}
	return waiting + ", and none is known to fail"
}

func (all Backlogs) page() page {
	order := []Code{Critical, Warning, Unknown, OK}
	all = slices.SortedStableFunc(slices.Values(all), func(a, b Backlog) int { return slices.Index(order, a.code()) - slices.Index(order, b.code()) })
	p := page{kind: "backlog", code: Unknown, headline: "No link was checked", body: all.layOut, metrics: all.metrics(), json: all.json}
	if len(all) > 0 {
		p.code, p.headline = all[0].code(), all[0].sentence()
	}
	return p
}

func (all Backlogs) metrics() []metric {
	metrics := []metric{{"transactions", 0}, {"refused", 0}, {"suspected", 0}, {"changes", 0}, {"retained_bytes", 0}, {"incomplete", 0}}
	for _, b := range all {
		for i, n := range []int{b.Totals.Transactions, b.Totals.Refused, b.Totals.Suspected, b.Totals.Changes} {
			metrics[i].value += n
		}
		if b.Health != nil {
			metrics[4].value = max(metrics[4].value, int(b.Health.Retained)) // slots retain the same files
		}
		if !b.complete() {
			metrics[5].value++
		}
	}
	return metrics
}

func (all Backlogs) json(e envelope) any {
	type backlogJSON struct {
		Backlog
		Headline string         `json:"headline"`
		Complete bool           `json:"complete"`
		Findings []diff.Finding `json:"findings"`
	}
	links := []backlogJSON{}
	for _, b := range all {
		b.Transactions, b.Totals.Tables = orEmpty(b.Transactions), orEmpty(b.Totals.Tables)
		links = append(links, backlogJSON{b, b.sentence(), b.complete(), orEmpty(b.standing())})
	}
	return struct {
		envelope
		Links []backlogJSON `json:"links"`
	}{e, links}
}

func (all Backlogs) layOut(w writer, unfolded bool) {
	for _, b := range all {
		if len(all) > 1 {
			w.section(b.sentence())
		}
		b.layOut(w, unfolded)
	}
}

// advances reports whether statements move the origin, which drops all that comes before too.
func advances(skip []string) bool {
	return slices.ContainsFunc(skip, func(sql string) bool { return strings.HasPrefix(sql, "SELECT ") })
}
