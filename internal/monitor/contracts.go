package monitor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/audit"
	"github.com/schemalag/schemalag/internal/contract/meaning"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/store"
)

// binder is a pair's contracts as they were last read.
type binder struct {
	watchedFiles[string]
	loaded    bool
	contracts []*contract.Contract
	faults    []contract.Fault
}

func (b *binder) load(paths []string) {
	b.read = contract.Stamp(paths...)
	b.contracts, b.faults = contract.Load(paths...)
	b.loaded = true
}

// held is what an outcome has of contracts.
type held struct {
	site      contract.Site
	contracts []*contract.Contract
	// count is that of the promises that hold.
	count int
	// pending is set until the contracts' SQL has run, and private if its findings may quote rows.
	pending, private bool
	// alone is set where replication was not checked, and shadowed where old and new readers were compared.
	alone, shadowed bool
}

func (o Outcome) viewContracts() incident.Contracts {
	h := o.held
	view := incident.Contracts{Promises: o.Promises, Pending: h.pending || h.private, Alone: h.alone, Shadowed: h.shadowed}
	for _, c := range h.contracts {
		view.Versions = append(view.Versions, diff.Promise{Contract: c.ID, Version: c.Version})
	}
	return view
}

// holdStructure adds to the outcome what the catalogs show of the pair's
// contracts. It reports false if a server has failed.
func (c *checker) holdStructure(ctx context.Context, out *Outcome) bool {
	if len(c.pair.Contracts) == 0 || len(out.Links) == 0 {
		return true
	}
	if !c.binder.loaded {
		c.binder.load(c.pair.Contracts)
	}
	var links []diff.Link
	for _, link := range out.Links {
		links = append(links, link.Link)
	}
	h, ok := c.site(ctx, links, c.binder.contracts)
	if ok {
		c.binder.contracts = h.contracts // which spares the next judgement the parsing
		out.hold(h)
		out.add(unreadable(h.site, c.binder.faults))
	}
	return ok
}

func (o *Outcome) hold(h held) {
	o.held, o.Promises = h, h.site.Promises(h.contracts)
	result := audit.Structure(h.site, h.contracts)
	for _, c := range contract.Checked(h.contracts) {
		for _, doubt := range c.Doubts {
			result.Findings = append(result.Findings, h.site.Unchecked(contract.Subject{Contract: c}, doubt.Place,
				fmt.Sprintf("Line %d is not read as a promise: %s", doubt.Line, doubt.Message), "Mend the line. schemalag contract lint shows all like it."))
		}
	}
	o.add(result)
}

func unreadable(site contract.Site, faults []contract.Fault) (r contract.Result) {
	for _, fault := range faults {
		r.Findings = append(r.Findings, site.Finding(contract.Subject{Contract: &contract.Contract{Place: fault.Place, ID: fault.File}}, fault.Place, diff.Finding{
			Rule: "contract-unreadable", Message: fault.Error() + ".", Probe: "Mend the file. schemalag contract lint shows every fault.",
		}))
	}
	return r
}

// add takes in a result about contracts.
func (o *Outcome) add(r contract.Result) {
	others := slices.DeleteFunc(slices.Clone(o.Findings), func(f diff.Finding) bool { return f.Promise != nil })
	promised := slices.DeleteFunc(slices.Clone(o.Findings), func(f diff.Finding) bool { return f.Promise == nil })
	o.Findings, o.Notes = slices.Concat(others, contract.Merge(slices.Concat(promised, r.Findings))), slices.Concat(o.Notes, r.Notes)
	o.held.count += r.Held
}

// addTraced is [Outcome.add] for an outcome that has been traced.
func (o *Outcome) addTraced(r contract.Result) {
	r.Findings = slices.Clone(r.Findings)
	diff.Radius(r.Findings, o.Subscriber, o.Promises)
	o.add(r)
}

// trace gives every finding its blast radius.
func (o *Outcome) trace() {
	diff.Radius(o.Findings, o.Subscriber, o.Promises)
	for _, link := range o.Links {
		diff.Radius(link.Findings, o.Subscriber, o.Promises)
	}
}

// runSQL returns what the contracts' examples, rules and versions show.
func runSQL(ctx context.Context, run *contract.Run, contracts []*contract.Contract, state *store.Store) contract.Result {
	result := audit.Rows(ctx, run, contracts)
	result.Add(meaning.Examples(ctx, run, contracts))
	shadows, err := Shadows(ctx, run.Site, state)
	if err != nil {
		result.Notes = append(result.Notes, "Earlier shadow comparisons could not be read: "+err.Error())
	}
	result.Add(meaning.Versions(ctx, run, contracts, shadows, time.Now()))
	return result
}

func (o *Outcome) finishContracts(ctx context.Context, state *store.Store, showValues bool) {
	run := newRun(o.held.site, o.Pair)
	defer run.Close()
	run.ShowValues = showValues
	o.addTraced(runSQL(ctx, run, o.held.contracts, state))
	o.held.pending, o.held.private = false, showValues
}

// RunContracts completes outcomes of [Check] with what the SQL of their pairs' contracts shows.
func RunContracts(ctx context.Context, outcomes []Outcome, state *store.Store, showValues bool) []Outcome {
	var group errgroup.Group
	group.SetLimit(parallelPairs)
	for i := range outcomes {
		if outcomes[i].held.pending {
			group.Go(func() error {
				outcomes[i].finishContracts(ctx, state, showValues)
				return nil
			})
		}
	}
	_ = group.Wait() // no member fails
	return outcomes
}

// CheckContracts holds a pair, or the one side that it has, to contracts, and judges no replication.
func CheckContracts(ctx context.Context, pair config.Pair, state *store.Store, contracts []*contract.Contract, showValues bool) Outcome {
	c := newChecker(pair, state)
	defer c.close()
	h, ok := c.visit(ctx, contracts)
	if !ok {
		return c.failure()
	}
	out := Outcome{Pair: pair, File: h.site.File}
	for _, link := range h.site.Links {
		out.Links = append(out.Links, Link{Link: link})
	}
	h.alone = true
	out.hold(h)
	out.trace()
	out.finishContracts(ctx, state, showValues)
	return out
}

// Shadows returns the latest comparisons of readers at a site. state may be nil.
func Shadows(ctx context.Context, site contract.Site, state *store.Store) ([]meaning.Shadowed, error) {
	if state == nil {
		return nil, nil
	}
	return state.Shadows(ctx, store.OriginOf(site.Consumer().Server))
}

// KeepShadows replaces the comparisons among these contracts. Those of other
// versions stay, so that a file which was left out costs no quiet time.
func KeepShadows(ctx context.Context, site contract.Site, state *store.Store, contracts []*contract.Contract, shadows []meaning.Shadowed) error {
	given := func(id, version string) bool {
		return slices.ContainsFunc(contracts, func(c *contract.Contract) bool { return c.ID == id && c.Version == version })
	}
	others, err := Shadows(ctx, site, state)
	if err != nil {
		return err
	}
	others = slices.DeleteFunc(others, func(s meaning.Shadowed) bool { return given(s.Contract, s.Old) && given(s.Contract, s.New) })
	return state.SaveShadows(ctx, store.OriginOf(site.Consumer().Server), slices.Concat(shadows, others))
}
