package monitor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/oracle"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// proofTimeout bounds the oracle's work on one incident, beside what it was told to wait.
	proofTimeout = 5 * time.Minute
	// noteTime is when a command stops beginning the exhibits of predictions. The next one goes on.
	noteTime = 2 * time.Second
)

// Verification is the rerun oracle's answer for one incident.
type Verification = report.Verification

// ProofOptions say what [Prove] looks at. The zero value is one look at every incident.
type ProofOptions struct {
	// Incident, if set, is the only one.
	Incident incident.ID
	// Wait is how long a subscriber may take to get past a transaction that it has yet to apply.
	Wait       time.Duration
	ShowValues bool
}

// Note records an outcome's findings as incidents, and keeps what the oracle
// will need while it is still there. Calling it again does no harm.
func Note(ctx context.Context, out Outcome, state *store.Store) error {
	if err := state.Note(ctx, out.Pair.Name, out.view(), time.Now()); err != nil || out.held.alone {
		return err
	}
	h := newHearing(out, state, ProofOptions{})
	defer h.close()
	var spent time.Duration
	return h.forEach(ctx, func(in *incident.Incident) error {
		if now := h.current(in); now != nil && now.Status == diff.Predicted {
			if spent > noteTime {
				return nil
			}
			defer func(began time.Time) { spent += time.Since(began) }(time.Now())
		}
		return h.keep(ctx, in)
	})
}

// Recopied says that a link's table has been copied anew, or had its rows
// mended, so that equal rows close its incidents. Call it after [Note].
func Recopied(ctx context.Context, out Outcome, state *store.Store, link string, table catalog.Name) error {
	h := newHearing(out, state, ProofOptions{})
	defer h.close()
	return h.forEach(ctx, func(in *incident.Incident) error {
		if in.Finding.Link != link || in.Finding.Object.Table() != table {
			return nil
		}
		return h.consult(ctx, in, func(ctx context.Context, s *oracle.Session, e *oracle.Exhibit) error {
			e.Recopied = true
			return s.Keep(ctx, *in.Worst(), e)
		})
	})
}

// Prove judges the incidents of a fresh outcome's pair that are not closed, and
// records the results. Call it after [Note]. Unless they are named, it leaves out
// those that stand and are acknowledged or only in doubt.
func Prove(ctx context.Context, out Outcome, state *store.Store, options ProofOptions) ([]Verification, error) {
	h := newHearing(out, state, options)
	defer h.close()
	return h.proveAll(ctx)
}

// hearing puts one outcome before the oracle, on connections of its own.
type hearing struct {
	ends
	ProofOptions
	out      Outcome
	state    *store.Store
	deadline time.Time
	sessions map[string]*oracle.Session
	// follows is set for a daemon, whose loop tells of a repair before any proof of it is recorded.
	follows bool
}

func newHearing(out Outcome, state *store.Store, options ProofOptions) *hearing {
	return &hearing{
		ends: newEnds(out.Pair.Publisher, out.Pair.Subscriber), ProofOptions: options, out: out, state: state,
		deadline: time.Now().Add(options.Wait), sessions: map[string]*oracle.Session{},
	}
}

// link returns the subscription of that name, or nil.
func (h *hearing) link(name string) *Link {
	if i := slices.IndexFunc(h.out.Links, func(l Link) bool { return l.Reader != nil && l.Title() == name }); i >= 0 {
		return &h.out.Links[i]
	}
	return nil
}

// forEach visits the subscriptions' incidents that are not closed.
func (h *hearing) forEach(ctx context.Context, visit func(*incident.Incident) error) error {
	incidents, err := h.state.Unclosed(ctx, h.out.Pair.Name, h.out.view())
	for i := 0; err == nil && i < len(incidents); i++ {
		if in := &incidents[i]; h.link(in.Finding.Link) != nil && incident.OfReplication(&in.Finding) && (h.Incident == "" || h.Incident == in.ID) {
			err = visit(in)
		}
	}
	return err
}

func sourceOf(link *Link) backlog.Source { return backlog.Source{Link: link.Link, Result: link.Result} }

func (h *hearing) withSession(ctx context.Context, link *Link, work func(context.Context, *oracle.Session) error) error {
	config, err := h.pub.dsn.Config()
	if err != nil {
		return err
	}
	return h.together(ctx, h.Wait+proofTimeout, func(ctx context.Context) error {
		s := h.sessions[link.Title()]
		if s == nil {
			s = &oracle.Session{Source: sourceOf(link), ShowValues: h.ShowValues}
			h.sessions[link.Title()] = s
		}
		s.Publisher, s.Subscriber, s.Replication, s.Deadline = h.pub.conn, h.sub.conn, &config.Config, h.deadline
		return work(ctx, s)
	})
}

func (h *hearing) exhibit(ctx context.Context, id incident.ID) (*oracle.Exhibit, error) {
	data, err := h.state.Exhibit(ctx, id)
	if err != nil {
		return nil, err
	}
	e, err := oracle.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("incident %s: %w", id, err)
	}
	return e, nil
}

// consult lends an incident's exhibit to work, and stores what that adds, even if it then fails.
func (h *hearing) consult(ctx context.Context, in *incident.Incident, work func(context.Context, *oracle.Session, *oracle.Exhibit) error) error {
	e, err := h.exhibit(ctx, in.ID)
	if err != nil {
		return err
	}
	before := e.Encode()
	failure := h.withSession(ctx, h.link(in.Finding.Link), func(ctx context.Context, s *oracle.Session) error { return work(ctx, s, e) })
	if e.Version == 0 || bytes.Equal(before, e.Encode()) {
		return failure
	}
	stored, err := h.exhibit(ctx, in.ID)
	if err == nil {
		e.Merge(stored)
		err = h.state.SaveExhibit(ctx, in.ID, e.Encode())
	}
	return errors.Join(failure, err)
}

// current returns an incident's finding as the outcome has it, or nil.
func (h *hearing) current(in *incident.Incident) *diff.Finding {
	findings := h.link(in.Finding.Link).Findings
	if i := slices.IndexFunc(findings, func(f diff.Finding) bool { return f.ID == in.Finding.ID && f.Impact != diff.Compatible }); i >= 0 {
		return &findings[i]
	}
	return nil
}

// keep connects only if there is something to add to the exhibit.
func (h *hearing) keep(ctx context.Context, in *incident.Incident) error {
	findings := []diff.Finding{*in.Worst()}
	// Beside a daemon, the incident may not show yet what a command has found.
	if now := h.current(in); now != nil && in.Ended.IsZero() {
		findings = append(findings, *now)
	}
	for _, f := range findings {
		e, err := h.exhibit(ctx, in.ID)
		if err == nil && f.Impact.Trouble() && e.Wants(f, h.link(f.Link).Findings) {
			err = h.consult(ctx, in, func(ctx context.Context, s *oracle.Session, e *oracle.Exhibit) error { return s.Keep(ctx, f, e) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *hearing) proveAll(ctx context.Context) (all []Verification, err error) {
	acks, err := h.state.Acks(ctx)
	if err != nil {
		return nil, err
	}
	err = h.forEach(ctx, func(in *incident.Incident) error {
		if now := h.current(in); h.Incident == "" && (!in.Worst().Impact.Trouble() || now != nil && acks.Holds(*now, time.Now()) && !in.Lost()) {
			return nil
		}
		v, _, err := h.prove(ctx, in)
		if err == nil {
			all = append(all, v)
		}
		return err
	})
	return all, err
}

func verificationOf(in *incident.Incident) Verification {
	f := in.Worst()
	return Verification{Incident: in.ID, Link: f.Link, Rule: f.Rule, Object: f.Object}
}

// prove judges an incident and records the answer. costly is set if whole tables were read.
func (h *hearing) prove(ctx context.Context, in *incident.Incident) (v Verification, costly bool, err error) {
	v, now := verificationOf(in), h.current(in)
	if in.Hidden && now == nil || now != nil && !now.Impact.Trouble() {
		v.Proof = incident.Proof{Grade: incident.NotExercised, At: time.Now().UTC(), Detail: "It could not be told whether the finding is gone; schemalag check says why."}
		return v, false, nil
	}
	var a oracle.Answer
	err = h.consult(ctx, in, func(ctx context.Context, s *oracle.Session, e *oracle.Exhibit) (err error) {
		a, err = s.Judge(ctx, *in.Worst(), e)
		v.Rerun = s.Suggest(*in.Worst(), e)
		return err
	})
	if err != nil {
		return v, false, err
	}
	if a.Grade == incident.NotExercised && in.Proof != nil && in.Proof.Grade == incident.RehearsedOnly {
		a.Proof = *in.Proof
	}
	v.Proof, v.Undone, v.Advice, v.Values = a.Proof, a.Undone, a.Advice, a.Values
	if a.Grade.Passes() || a.Undone {
		v.Rerun = ""
	} else if now != nil {
		v.Standing = now.Status
	}
	switch {
	case h.follows && in.State != incident.Repaired && a.Lost == "":
		v.Standing = in.Finding.Status
	case a.Undone:
		err = h.state.Undone(ctx, in.ID, a.Detail, a.At)
	case v.Standing == "" || a.Lost != "": // that a finding stands is no news
		err = h.state.Prove(ctx, in.ID, a.Proof)
	}
	return v, a.Costly, err
}
