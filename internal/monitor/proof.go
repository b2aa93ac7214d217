package monitor

import (
	"context"
	"log/slog"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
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
func Note(ctx context.Context, out Outcome, state *store.Store) error { return nil }

// Recopied says that a link's table has been copied anew, or had its rows
// mended, so that equal rows close its incidents. Call it after [Note].
func Recopied(ctx context.Context, out Outcome, state *store.Store, link string, table catalog.Name) error {
	return nil
}

// Prove judges the incidents of a fresh outcome's pair that are not closed, and
// records the results. Call it after [Note].
func Prove(ctx context.Context, out Outcome, state *store.Store, options ProofOptions) ([]Verification, error) {
	return nil, nil
}

// prover does for a daemon's pair what [Note] and [Prove] do for a command. It
// has a goroutine and connections of its own, so it never holds up an alert.
type prover struct{}

func newProver(pair config.Pair, state *store.Store, log *slog.Logger) *prover { return &prover{} }

// run works until ctx ends.
func (p *prover) run(ctx context.Context) { <-ctx.Done() }

// offer hands over the latest outcome, and never waits. Call it on every tick,
// once the outcome's incidents are stored.
func (p *prover) offer(out *Outcome) {}
