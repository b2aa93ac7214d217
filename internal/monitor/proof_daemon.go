package monitor

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// While an incident stays unproven, the pause between two looks doubles from
	// firstLook to lastLook. After a comparison of whole tables it is costlyLook.
	firstLook, lastLook, costlyLook = time.Second, 5 * time.Minute, time.Hour
	// proverWait is how long the daemon waits for a worker's next attempt after a repair.
	proverWait = 10 * time.Second
	// proverTurn is when one turn stops beginning proofs, however many are due.
	proverTurn = 5 * time.Second
)

// prover does for a daemon's pair what [Note] and [Prove] do for a command. It
// has a goroutine and connections of its own, so it never holds up an alert.
type prover struct {
	pair      config.Pair
	publisher *publisher
	state     *store.Store
	log       *slog.Logger
	offers    chan incident.View
	// offered belongs to the caller of offer, and the rest to run.
	offered *Outcome

	view  *incident.View
	looks map[incident.ID]look
}

// look says when an incident is next looked at. A new stage begins the pauses anew.
type look struct {
	stage stage
	pause time.Duration
	// due is zero while there is nothing to do.
	due time.Time
	// proved is when it last had its turn.
	proved time.Time
}

type stage struct {
	repaired, halted bool
	status           diff.Status
	failed           catalog.LSN
}

func newProver(pair config.Pair, publisher *publisher, state *store.Store, log *slog.Logger) *prover {
	pair.Registry = "" // no proof rests on it
	return &prover{pair: pair, publisher: publisher, state: state, log: log, offers: make(chan incident.View, 1), looks: map[incident.ID]look{}}
}

// offer hands over the latest outcome, and never waits. Call it on every tick,
// once the outcome's incidents are stored.
func (p *prover) offer(out *Outcome) {
	if out == p.offered || out == nil || len(out.Links) == 0 {
		return
	}
	p.offered = out
	select {
	case <-p.offers:
	default:
	}
	p.offers <- out.view()
}

// run works until ctx ends.
func (p *prover) run(ctx context.Context) {
	for pause := lastLook; ; {
		select {
		case <-ctx.Done():
			return
		case view := <-p.offers:
			p.view = &view
		case <-time.After(pause):
		}
		if p.view == nil {
			continue
		}
		if err := p.runOnce(ctx); err != nil && ctx.Err() == nil {
			p.log.Warn("the rerun oracle could not finish; trying again later", "error", err)
		}
		pause = lastLook
		for l := range maps.Values(p.looks) {
			if !l.due.IsZero() {
				pause = min(pause, max(time.Until(l.due), firstLook/2))
			}
		}
	}
}

func (p *prover) runOnce(ctx context.Context) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = internalError(r)
		}
	}()
	due, err := p.due(ctx)
	if len(due) == 0 {
		return err
	}
	defer p.publisher.jobs.take(ctx)()
	out := p.read(ctx)
	h := newHearing(out, p.state, ProofOptions{Wait: proverWait})
	defer h.close()
	if h.follows = true; len(out.Links) == 0 {
		return nil // the loop tells of that
	}
	due = slices.DeleteFunc(due, func(in *incident.Incident) bool { return h.link(in.Finding.Link) == nil })
	// Exhibits come first, and of those the ones with a backlog: that can be gone at any moment.
	slices.SortStableFunc(due, func(a, b *incident.Incident) int { return -cmp.Compare(a.Finding.Status, b.Finding.Status) })
	for _, in := range due {
		err = cmp.Or(p.keep(ctx, h, in), err)
	}
	slices.SortStableFunc(due, func(a, b *incident.Incident) int { return p.looks[a.ID].proved.Compare(p.looks[b.ID].proved) })
	began := time.Now()
	for _, in := range due {
		if awaitsProof(in) && time.Since(began) < proverTurn {
			err = cmp.Or(p.prove(ctx, h, in), err)
		}
	}
	return err
}

// due returns the incidents whose turn it is, and sets their next.
func (p *prover) due(ctx context.Context) (due []*incident.Incident, err error) {
	incidents, err := p.state.Unclosed(ctx, p.pair.Name, *p.view)
	if err != nil {
		return nil, err
	}
	halted := map[string]bool{}
	for _, f := range p.view.Findings {
		halted[f.Link] = halted[f.Link] || f.Impact == diff.Halts && f.Status == diff.Reproduced
	}
	looks := map[incident.ID]look{}
	for i := range incidents {
		in := &incidents[i]
		if !in.OwesProof() || p.view.Links[in.Finding.Link].Planned {
			continue
		}
		now := stage{repaired: in.State == incident.Repaired, halted: halted[in.Finding.Link], status: in.Finding.Status}
		if in.Finding.Transaction != nil {
			now.failed = in.Finding.Transaction.LSN
		}
		l, known := p.looks[in.ID]
		if !known || l.stage != now {
			l = look{stage: now, due: time.Now()}
		}
		if !l.due.IsZero() && !time.Now().Before(l.due) {
			l.pause = min(max(2*l.pause, firstLook), lastLook)
			l.due, due = time.Now().Add(l.pause), append(due, in)
		}
		looks[in.ID] = l
	}
	p.looks = looks
	return due, nil
}

// read takes a snapshot of the subscriber of its own, as the loop goes on writing
// to the one it has. What the loop has seen of the running subscriptions is added.
func (p *prover) read(ctx context.Context) Outcome {
	out := checkPair(ctx, newChecker(p.pair, p.state), p.publisher)
	for i := range out.Links {
		link := &out.Links[i]
		for _, f := range p.view.Findings {
			if f.Link == link.Title() && f.Status == diff.Reproduced {
				link.Findings = slices.Insert(link.Findings, 0, f)
			}
		}
	}
	return out
}

// awaitsProof reports whether the incident is repaired, or its subscription has
// left the failing transaction behind with no repair, as after a SKIP.
func awaitsProof(in *incident.Incident) bool {
	return in.State == incident.Repaired || in.Trouble != nil && in.Trouble.Transaction != nil && in.Finding.Impact == diff.Halts && !in.Lost()
}

func (p *prover) keep(ctx context.Context, h *hearing, in *incident.Incident) error {
	if err := h.keep(ctx, in); err != nil || awaitsProof(in) {
		return err
	}
	e, err := h.exhibit(ctx, in.ID)
	if err == nil && !e.Wants(in.Finding, h.link(in.Finding.Link).Findings) {
		p.looks[in.ID] = look{stage: p.looks[in.ID].stage}
	}
	return err
}

func (p *prover) prove(ctx context.Context, h *hearing, in *incident.Incident) error {
	v, costly, err := h.prove(ctx, in)
	l := p.looks[in.ID]
	if l.proved = time.Now(); costly {
		l.due = l.proved.Add(costlyLook)
	}
	if p.looks[in.ID] = l; err == nil && v.Standing == "" && (in.Proof == nil || in.Proof.Grade != v.Grade) {
		p.log.Info("ran the rerun oracle", "incident", in.ID, "link", v.Link, "object", v.Object, "grade", v.Grade)
	}
	return err
}
