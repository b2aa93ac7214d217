// Package apply makes repair plans from live servers, and carries them out.
//
// A run goes in rounds: check, plan, do what may be done, and check again, since
// one fault can hide another. What a begun repair still owes, such as a backfill or
// the removal of a temporary column, is kept in a journal, so a run can be killed at
// any point and the next one goes on from there.
package apply

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/rows"
	"github.com/schemalag/schemalag/internal/store"
)

// Target is what is to be repaired.
type Target struct {
	Pairs []config.Pair
	// State may be nil for a plan. Journals and saved rows are under StateDir.
	State    *store.Store
	StateDir string
	// Rows, if set, has rows compared and mended too.
	Rows *rows.Options
}

// session is one command's work on a target.
type session struct {
	Target
	// writing is set if plans are to be carried out.
	writing bool
	acks    incident.Acks
	servers map[string]*servers
	sites   map[string]*site
}

// round is one check of all links, with its plan.
type round struct {
	repair.Plan
	outcomes []monitor.Outcome
	// sites has one for each link of the plan.
	sites    []*site
	withRows bool
}

// Plan checks the links and plans their repair. It changes nothing.
func Plan(ctx context.Context, target Target) (report.Repair, error) {
	s := newSession(target)
	defer s.close()
	r, err := s.plan(ctx, true)
	if err != nil {
		return report.Repair{}, err
	}
	return s.report(r), nil
}

func newSession(target Target) *session {
	return &session{Target: target, servers: map[string]*servers{}, sites: map[string]*site{}}
}

func (s *session) close() {
	for _, site := range s.sites {
		site.journal.close()
	}
	for _, servers := range s.servers {
		servers.close()
	}
}

func (s *session) plan(ctx context.Context, withRows bool) (r round, err error) {
	if s.State != nil {
		if s.acks, err = s.State.Acks(ctx); err != nil {
			return r, err
		}
	}
	if r.withRows = withRows && s.Rows != nil; r.withRows {
		r.outcomes = monitor.CheckRows(ctx, s.Pairs, s.State, *s.Rows)
	} else {
		r.outcomes = monitor.Check(ctx, s.Pairs, s.State)
	}
	var links []repair.Link
	for _, out := range r.outcomes {
		for _, link := range out.Links {
			site, err := s.site(ctx, out, link.Link)
			if err != nil {
				return r, fmt.Errorf("%s: %w", link.Title(), err)
			}
			if slices.Contains(r.sites, site) {
				continue // two pairs of the config have the same link
			}
			site.link, site.outcome = link, out
			site.seal = sealOf(out.File)
			r.sites, links = append(r.sites, site), append(links, repair.Link{
				Link: link.Link, Owed: site.journal.Owed, Tried: site.tried, Survey: survey{ctx, site.servers},
				Findings: slices.DeleteFunc(slices.Clone(link.Findings), func(f diff.Finding) bool {
					return f.Impact == diff.Compatible || s.acks.Holds(f, time.Now())
				}),
			})
		}
	}
	if r.Plan = repair.New(links); ctx.Err() != nil {
		return r, errInterrupted
	}
	return r, nil
}

var errInterrupted = errors.New("interrupted")

func (s *session) report(r round) report.Repair {
	return report.Repair{Check: monitor.Report(r.outcomes, s.acks, time.Now()), Plan: r.Plan, ID: r.id()}
}

// id is the same for the same steps on the same catalogs.
func (r round) id() string {
	if len(r.Steps) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, step := range r.Steps {
		_, _ = fmt.Fprintf(hash, "%s %q %q %q\n", r.sites[step.Link].seal, step.Do.Action, step.Do.Object, step.SQL)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

// deparsed matches the text of an expression, which a snapshot has only where it was needed.
var deparsed = regexp.MustCompile(`("fingerprint":"[^"]*"),"sql":"(?:[^"\\]|\\.)*"`)

// sealOf stands for both sides' definitions. It leaves out what a subscription's
// workers change by themselves.
func sealOf(file catalog.File) string {
	hash := sha256.New()
	for _, snap := range []*catalog.Snapshot{file.Publisher, file.Subscriber} {
		defined := catalog.Snapshot{
			Schemas: snap.Schemas, Extensions: snap.Extensions, Tables: snap.Tables, Types: snap.Types,
			Functions: snap.Functions, Publications: snap.Publications,
		}
		for _, s := range snap.Subscriptions {
			own := *s
			own.Enabled, own.Receiving, own.Tables = false, false, nil
			for _, t := range s.Tables {
				own.Tables = append(own.Tables, catalog.SubscribedTable{Name: t.Name})
			}
			defined.Subscriptions = append(defined.Subscriptions, &own)
		}
		data, _ := json.Marshal(defined) // its types cannot fail
		hash.Write(deparsed.ReplaceAll(data, []byte("$1")))
	}
	return hex.EncodeToString(hash.Sum(nil))
}
