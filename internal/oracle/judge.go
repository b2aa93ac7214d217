package oracle

import (
	"context"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

// standing returns the finding as it is now, or nil if it is gone or harmless.
func (s *Session) standing(f diff.Finding) *diff.Finding {
	if i := slices.IndexFunc(s.Result.Findings, func(now diff.Finding) bool { return now.ID == f.ID && now.Impact != diff.Compatible }); i >= 0 {
		return &s.Result.Findings[i]
	}
	return nil
}

// Judge says whether the repair of a finding is proven. It may add to the exhibit.
func (s *Session) Judge(ctx context.Context, f diff.Finding, e *Exhibit) (Answer, error) {
	if err := s.Keep(ctx, f, e); err != nil {
		return Answer{}, err
	}
	s.lenient = true
	defer func() { s.lenient = false }()
	// What a comparison of rows has found may be old news, so it is made anew.
	if s.standing(f) != nil && f.Rule != "rows-differ" && f.Rule != "values-differ" {
		a, err := s.unrepaired(ctx, f, e)
		e.Lost = e.Lost || a.Lost != ""
		return a, err
	}
	if e.Repaired == 0 {
		now, err := s.mark(ctx, diff.Subscriber, 0)
		if err != nil {
			return Answer{}, err
		}
		e.Repaired = now.XID
	}
	a, err := s.repaired(ctx, f, e)
	e.Lost = e.Lost || a.Lost != ""
	name := s.nameNow(e.Subject)
	if next := s.trouble(func(other diff.Finding) bool {
		return other.ID != f.ID && other.When == diff.AnyWrite && (other.Object == f.Object || other.Object.Column == "" && !name.IsZero() && other.Object.Table() == name)
	}); next != nil && a.Grade == incident.NotExercised {
		a.Grade, a.Undone, a.Detail = incident.Failed, false, "It is gone, but "+describe(*next)+" stands in its place."
	}
	return a, err
}

// unrepaired fails, and says so if a transaction has been given up meanwhile.
func (s *Session) unrepaired(ctx context.Context, f diff.Finding, e *Exhibit) (Answer, error) {
	a := answer(incident.Failed, "It is not repaired: %s still stands.", describe(f))
	if a.Transaction = s.standing(f).Transaction; len(e.Failed) == 0 {
		return a, nil
	}
	if err := s.read(ctx); err != nil {
		return a, err
	}
	passed := slices.DeleteFunc(slices.Clone(e.Failed), func(m Mutation) bool { return !s.passed(m.LSN) })
	worst, _, err := s.followAll(ctx, passed)
	a.Lost, a.Values = worst.Lost, worst.Values
	return a, err
}

// followAll returns the worst answer, with every loss. moot is set if there is none.
func (s *Session) followAll(ctx context.Context, mutations []Mutation) (worst Answer, moot bool, err error) {
	order := []incident.Grade{"", incident.ProvenByOrigin, incident.RowMatches, incident.NotExercised, incident.Failed}
	for i := range mutations {
		a, moot, err := s.follow(ctx, &mutations[i])
		switch {
		case err != nil:
			return a, false, err
		case moot:
		case slices.Index(order, a.Grade) > slices.Index(order, worst.Grade):
			worst = a
		case a.Lost != "":
			worst.Lost, worst.Values = worst.Lost+" "+a.Lost, append(worst.Values, a.Values...)
		}
	}
	return worst, worst.Grade == "", nil
}

func (s *Session) repaired(ctx context.Context, f diff.Finding, e *Exhibit) (Answer, error) {
	// A failed transaction that left no sample may have been skipped, which no later write would show.
	damaged := e.damaged(f) || e.lacks(f)
	a, moot, err := s.followAll(ctx, e.Failed)
	if err != nil || !moot && (a.Grade != incident.NotExercised || !e.Recopied) && (!damaged || !a.Grade.Passes()) {
		return a, err
	}
	targets := s.targets(f, e.Subject)
	if e.Lost {
		targets = s.withTablesOf(e.Failed, targets)
	}
	if len(targets) == 0 {
		return s.withoutTable(ctx, e)
	}
	if !damaged && moot {
		if a, err = s.byLaterWrite(ctx, f, e, targets); err != nil || a.Grade != incident.NotExercised || a.Undone || !e.Recopied {
			return a, err
		}
	}
	if s.halt() != nil {
		return answer(incident.NotExercised, "The repair is not proven yet: %s.", s.behind()), nil
	}
	mirrors := make([]diff.Mirror, len(targets))
	for i, t := range targets {
		mirrors[i] = t.Mirror
	}
	return s.byRows(ctx, mirrors)
}

// withoutTable judges a finding whose table cannot be read on both sides.
func (s *Session) withoutTable(ctx context.Context, e *Exhibit) (Answer, error) {
	var t tally
	if s.unmirrored(s.nameNow(e.Subject), &t); e.Subject.Name.IsZero() {
		t.await("the link sends no table")
	}
	if t.awaited != "" {
		return s.grade(&t, "The repair"), nil
	}
	return s.undone(ctx, "The publisher no longer sends "+e.Subject.Name.String())
}

// undone waits for the backlog, which may still hold what was taken back.
func (s *Session) undone(ctx context.Context, why string) (Answer, error) {
	if caughtUp, err := s.catchUp(ctx); err != nil || !caughtUp {
		return answer(incident.NotExercised, "%s, but %s.", why, s.behind()), err
	}
	a := answer(incident.NotExercised, "%s, and nothing waits: there is nothing left to prove.", why)
	a.Undone = true
	return a, nil
}

func (s *Session) byLaterWrite(ctx context.Context, f diff.Finding, e *Exhibit, targets []target) (Answer, error) {
	t, err := s.later(ctx, f, e, targets)
	if err != nil {
		return Answer{}, err
	}
	a := s.grade(t, "A later write")
	if a.Grade == incident.Failed {
		return a, nil
	}
	if e.Rerun != nil {
		if rerun, moot, err := s.follow(ctx, e.Rerun); err != nil || !moot {
			return rerun, err
		}
	}
	// Where the fault would have stopped the subscription, a stream that runs shows that no row met it.
	if e.Seal != "" && !e.Reproduced && (t.awaited == "" || f.Impact == diff.Halts) && e.Seal == s.seal(e.Subject.Name) {
		return s.undone(ctx, "The publisher's change was taken back before any row met it")
	}
	if t.crossed == 0 && t.awaited == "" {
		a.Detail = "The finding is gone, but no write has been seen to try the repair."
		if kinds := operations(f); kinds != nil {
			a.Detail = "The finding is gone, but no " + strings.ToUpper(string(kinds[0])) + " has been seen to try the repair."
		}
	}
	return a, nil
}
