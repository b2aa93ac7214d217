package metrics

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/replication"
)

var (
	linkChecked  = gauge("link_checked", "1 if the link's schemas were compared, its contracts have run, and that result is current.", "pair", "link")
	linkVerdict  = gauge("link_verdict", "1 for the worst impact among the link's findings that are not acknowledged.", "pair", "link", "verdict")
	findings     = gauge("findings", "Findings that are not acknowledged.", "pair", "link", "impact", "status", "when")
	acknowledged = gauge("findings_acknowledged", "Findings that an ack holds for.", "pair", "link")
	schemaLag    = gauge("schema_lag_seconds", "Age of the oldest harmful finding that is not acknowledged, or 0 if the link is compatible.", "pair", "link")

	subscriptionState  = gauge("subscription_state", "1 for what the subscription is doing.", "pair", "link", "state")
	subscriptionTables = gauge("subscription_tables", "The subscription's tables, by how far their initial copy has come.", "pair", "link", "state")
	subscriptionBehind = gauge("subscription_behind_bytes", "WAL that the subscription is not known to have applied.", "pair", "link")
	applyErrors        = counter("apply_errors_total", "Errors of the apply worker, as the subscriber counts them.", "pair", "link")
	syncErrors         = counter("sync_errors_total", "Errors of initial copies, as the subscriber counts them.", "pair", "link")

	retainedWAL      = gauge("retained_wal_bytes", "WAL that the subscription's slot or the watcher's keeps on the publisher.", "pair", "link", "slot")
	retainedWALLimit = gauge("retained_wal_limit_bytes", "The publisher's max_slot_wal_keep_size, if it has one.", "pair", "link")
	streaming        = gauge("streaming", "1 while the daemon reads the link's replication stream.", "pair", "link")
)

// unexamined is the state of a subscription of which there is no reading.
const unexamined replication.State = "unknown"

var (
	impacts    = []diff.Impact{diff.Blocks, diff.Halts, diff.Diverges, diff.Breaks, diff.Open, diff.Compatible}
	syncStates = []catalog.SyncState{catalog.SyncWaiting, catalog.SyncCopying, catalog.SyncCopied, catalog.SyncSynchronized, catalog.SyncReady}
	states     = []replication.State{
		replication.Idle, replication.Flowing, replication.Slow, replication.Disabled, replication.Halted,
		replication.CannotConnect, replication.SlotMissing, replication.SlotLost, replication.Undecided, unexamined,
	}
)

// links puts the series of a pair's links, as its report has them.
func (s sink) links(p status.Pair, acks incident.Acks, now time.Time) {
	r := status.Report([]status.Pair{p}, acks, now)
	for i, link := range r.Links {
		out := sink{s.ch, []string{p.Name, link.Name}}
		out.findings(link, r, p.Since)
		if link.Judged && !link.Planned {
			out.subscription(p.Links[i])
		}
	}
}

// class is what findings are counted by.
type class struct {
	impact diff.Impact
	status diff.Status
	when   diff.When
}

// noFindings has a count of 0 for each class.
func noFindings() map[class]int {
	counts := map[class]int{{diff.Open, diff.Predicted, ""}: 0, {diff.Compatible, diff.Predicted, ""}: 0}
	for _, impact := range impacts {
		for _, when := range []diff.When{diff.AnyWrite, diff.SomeOperations, diff.SomeValues} {
			if impact.Trouble() {
				counts[class{impact, diff.Predicted, when}], counts[class{impact, diff.Reproduced, when}] = 0, 0
			}
		}
	}
	return counts
}

func (s sink) findings(link report.Link, r report.Report, since map[diff.ID]time.Time) {
	counts, verdict, acked := map[class]int{}, diff.Open, 0
	if link.Checked() {
		counts, verdict = noFindings(), diff.Compatible
	}
	var lag time.Duration
	for _, f := range link.Findings {
		if _, ok := r.Acks[f.ID]; ok && f.Impact != diff.Compatible {
			acked++
			continue
		}
		if counts[class{f.Impact, f.Status, f.When}]++; f.Impact.Worse(verdict) {
			verdict = f.Impact
		}
		if at, ok := since[f.ID]; ok {
			lag = max(lag, r.Time.Sub(at))
		}
	}
	s.put(linkChecked, oneIf(link.Checked()))
	oneOf(s, linkVerdict, impacts, verdict)
	for c, n := range counts {
		s.put(findings, float64(n), string(c.impact), string(c.status), string(c.when))
	}
	if link.Judged || acked > 0 {
		s.put(acknowledged, float64(acked))
	}
	if verdict != diff.Open {
		s.put(schemaLag, lag.Seconds())
	}
}

func (s sink) subscription(link status.Link) {
	s.put(streaming, oneIf(link.Streaming))
	s.put(retainedWAL, float64(link.OwnWAL), "watcher")
	for _, state := range syncStates {
		if link.TableStates != nil {
			s.put(subscriptionTables, float64(link.TableStates[state]), string(state))
		}
	}
	if link.ApplyErrors != nil && link.SyncErrors != nil {
		s.put(applyErrors, float64(*link.ApplyErrors))
		s.put(syncErrors, float64(*link.SyncErrors))
	}
	health := link.Health
	if health == nil {
		oneOf(s, subscriptionState, states, unexamined)
		return
	}
	oneOf(s, subscriptionState, states, health.State)
	if health.State == replication.SlotMissing || health.State == replication.SlotLost {
		return // there is no position to measure from
	}
	s.put(subscriptionBehind, float64(health.Behind))
	s.put(retainedWAL, float64(health.Retained), "subscription")
	if health.Limit != nil {
		s.put(retainedWALLimit, float64(*health.Limit))
	}
}
