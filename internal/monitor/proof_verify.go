package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/oracle"
	"github.com/schemalag/schemalag/internal/store"
)

// closedTogether is how close to the last one a closure must be to be shown with it.
const closedTogether = time.Minute

// ErrManyReruns is the error of a rerun for a pair that has several subscriptions.
var ErrManyReruns = errors.New("a rerun is followed to one subscription, and there are several")

// Verify is [Note] and [Prove] for a fresh outcome. What could not be judged
// counts as not exercised. Where every incident is closed, it gives the last ones.
func Verify(ctx context.Context, out Outcome, state *store.Store, options ProofOptions) ([]Verification, error) {
	if err := Note(ctx, out, state); err != nil {
		return nil, err
	}
	all, err := Prove(ctx, out, state, options)
	if err == nil && len(all) == 0 {
		all, err = lastClosed(ctx, out, state, options.Incident)
	}
	for _, f := range out.Findings {
		if incident.OfReplication(&f) && (options.Incident == "" || len(out.Links) == 0) {
			all = append(all, Verification{
				Link: f.Link, Rule: f.Rule, Object: f.Object, Proof: incident.Proof{Grade: incident.NotExercised, At: time.Now().UTC(), Detail: f.Message},
			})
		}
	}
	return all, err
}

// lastClosed returns what was recorded of the incidents that were closed last, or of the one that is named.
func lastClosed(ctx context.Context, out Outcome, state *store.Store, only incident.ID) (all []Verification, err error) {
	incidents, err := state.AllIncidents(ctx, true)
	var last time.Time
	incidents = slices.DeleteFunc(incidents, func(in incident.Incident) bool {
		reader := in.Scene.Reader
		if in.Closure == nil || only != "" && in.ID != only || only == "" && in.Closure.How == incident.Settled ||
			!slices.ContainsFunc(out.Links, func(l Link) bool { return l.Title() == in.Finding.Link }) ||
			reader != nil && (reader.SystemID != out.Subscriber.Server.SystemID || reader.Database != out.Subscriber.Server.Database) {
			return true
		}
		if in.Closure.At.After(last) {
			last = in.Closure.At
		}
		return false
	})
	for _, in := range incidents {
		if last.Sub(in.Closure.At) > closedTogether {
			continue
		}
		v := verificationOf(&in)
		v.Closed, v.Undone = in.Closure.At, in.Closure.How == incident.Undone
		if v.Proof = (incident.Proof{Grade: incident.NotExercised, At: in.Closure.At}); in.Proof != nil && !v.Undone {
			v.Proof = *in.Proof
		}
		if v.Undone {
			v.Detail = in.Closure.Reason
		} else if in.Closure.How != incident.Proven {
			v.Detail = "It was closed without a proof: " + in.Closure.Reason
		}
		all = append(all, v)
	}
	return all, err
}

// Rerun runs a script on a pair's publisher if confirm agrees, follows it across,
// and judges the incidents, which it may prove. The mutation's own answer comes first.
func Rerun(
	ctx context.Context, pair config.Pair, state *store.Store, script oracle.Script, options ProofOptions, confirm func(Link) error,
) ([]Verification, error) {
	h, err := hear(ctx, pair, state, options)
	if err != nil {
		return nil, err
	}
	defer h.close()
	link, err := h.onlyLink()
	if err != nil {
		return nil, err
	}
	if err := (&oracle.Session{Source: sourceOf(link)}).MayRerun(); err != nil {
		return nil, err
	}
	if err := confirm(*link); err != nil {
		return nil, err
	}
	var m *oracle.Mutation
	if err := h.withSession(ctx, link, func(ctx context.Context, s *oracle.Session) (err error) {
		m, err = s.Rerun(ctx, script)
		return err
	}); err != nil {
		return nil, err
	}
	h.deadline = time.Now().Add(options.Wait)
	all, err := h.afterRerun(ctx, link.Title(), m)
	if err != nil {
		return nil, fmt.Errorf("transaction %d was committed, but could not be followed: %w", m.XID, err)
	}
	return all, nil
}

// hear checks a pair and notes its incidents.
func hear(ctx context.Context, pair config.Pair, state *store.Store, options ProofOptions) (*hearing, error) {
	out := Check(ctx, []config.Pair{pair}, state)[0]
	if len(out.Links) == 0 {
		return nil, errors.New(out.Findings[0].Message)
	}
	return newHearing(out, state, options), Note(ctx, out, state)
}

func (h *hearing) onlyLink() (*Link, error) {
	switch {
	case len(h.out.Links) > 1:
		return nil, ErrManyReruns
	case h.out.Links[0].Reader == nil:
		return nil, fmt.Errorf("%s has no subscription yet, so nothing can cross", h.out.Pair.Name)
	}
	return &h.out.Links[0], nil
}

func (h *hearing) afterRerun(ctx context.Context, name string, m *oracle.Mutation) ([]Verification, error) {
	if err := h.forEach(ctx, func(in *incident.Incident) error {
		return h.consult(ctx, in, func(ctx context.Context, s *oracle.Session, e *oracle.Exhibit) error {
			return s.Offer(ctx, m, *in.Worst(), e)
		})
	}); err != nil {
		return nil, err
	}
	v, err := h.follow(ctx, name, m)
	if err == nil && v.Grade == incident.NotExercised && m.Tables != nil {
		// It may have halted the subscription, which takes a new check to tell.
		if h, err = hear(ctx, h.out.Pair, h.state, ProofOptions{Incident: h.Incident, ShowValues: h.ShowValues}); err != nil {
			return nil, err
		}
		defer h.close()
		v, err = h.follow(ctx, name, m)
	}
	if err != nil {
		return nil, err
	}
	incidents, err := h.proveAll(ctx)
	return append([]Verification{v}, incidents...), err
}

func (h *hearing) follow(ctx context.Context, name string, m *oracle.Mutation) (Verification, error) {
	v, link := Verification{Link: name}, h.link(name)
	if link == nil {
		return v, fmt.Errorf("%s is gone", name)
	}
	err := h.withSession(ctx, link, func(ctx context.Context, s *oracle.Session) error {
		a, err := s.Follow(ctx, m)
		v.Proof, v.Advice, v.Values = a.Proof, a.Advice, a.Values
		return err
	})
	return v, err
}
