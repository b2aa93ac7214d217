package page

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	entriesPerPage = 20
	// fewChanges is how many an entry has in the list. Its own view has up to [maxChanges].
	fewChanges = 12
)

type historyView struct {
	Pair    string
	Entries []entry
	Pager   pager
	// Single is set in the view of one entry.
	Single bool
}

// entry is a snapshot with what changed since the one before, or questions.
type entry struct {
	report.Entry
	// Own is the address of its own view, which questions do not have.
	Own string
	// More counts the changes that are left out.
	More int
	// Waiting is set where the request had no work to spare for the comparison.
	Waiting bool
	// Err says why the comparison failed.
	Err error
}

func (s *site) history(ctx context.Context, r request) (view, error) {
	work := s.compared.begin(s.Store)
	if r.query.Has("entry") {
		id, err := strconv.ParseInt(r.query.Get("entry"), 10, 64)
		if err != nil {
			return view{}, refusal{http.StatusBadRequest, "The entry has to be a number."}
		}
		e, err := s.snapshot(ctx, work, store.EntryID(id), maxChanges)
		return view{"history", "history", "Schema history", historyView{Pair: e.Pair, Entries: []entry{e}, Single: true}}, err
	}
	pages, err := newPager("history", r.query, entriesPerPage)
	if err != nil {
		return view{}, err
	}
	h := historyView{Pair: r.query.Get("pair")}
	milestones, err := s.Store.BrowseHistory(ctx, pages.window(h.Pair))
	if err != nil {
		return view{}, err
	}
	for _, m := range fit(&pages, milestones) {
		var e entry
		if m.Entry == 0 {
			e, err = s.questions(ctx, m)
		} else {
			e, err = s.snapshot(ctx, work, m.Entry, fewChanges)
		}
		switch {
		case errors.Is(err, store.ErrNotFound): // it has just passed the retention
		case err != nil:
			return view{}, err
		case !e.Questions || len(e.Changes) > 0:
			h.Entries = append(h.Entries, e)
		}
	}
	h.Pager = pages
	return view{"history", "history", "Schema history", h}, nil
}

func (s *site) snapshot(ctx context.Context, work *work, id store.EntryID, most int) (entry, error) {
	after, before, err := s.Store.EntryAndPrevious(ctx, id)
	if err != nil {
		return entry{}, err
	}
	e := entry{Own: pagelink.Relative.View("history", url.Values{"entry": {strconv.FormatInt(int64(id), 10)}}), Entry: report.Entry{
		Time: after.TakenAt, LSN: after.LSN, Pair: after.Pair, Side: after.Side, Label: after.Label,
		Address: after.Origin.Address + "/" + after.Origin.Database, First: before.ID == 0,
	}}
	if e.First || before.Digest == after.Digest {
		return e, nil
	}
	switch c, err := work.compare(ctx, before, after, s.filter(after.Pair)); {
	case err != nil:
		e.Err = err
	case c == nil:
		e.Waiting = true
	default:
		e.Changes, _ = firstOf(c.changes, most)
		e.More = c.total - len(e.Changes)
	}
	return e, ctx.Err()
}

func (s *site) questions(ctx context.Context, m store.Milestone) (entry, error) {
	questions, err := s.Store.QuestionsAt(ctx, m)
	e, filter := entry{Entry: report.Entry{Time: m.At, Pair: m.Pair, Side: diff.Publisher, Questions: true}}, s.filter(m.Pair)
	for _, q := range questions {
		if filter.Admits(q.Object.Schema, q.Object.Name) {
			e.Changes = append(e.Changes, q.Change())
		}
	}
	e.Changes, e.More = firstOf(e.Changes, maxLines)
	return e, err
}

func (s *site) filter(pair string) pattern.Filter {
	if s.Filter == nil {
		return pattern.Filter{}
	}
	return s.Filter(pair)
}
