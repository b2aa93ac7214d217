package backlog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/replication"
)

const (
	// maxListed is how many transactions of each verdict a listing keeps.
	maxListed = 1000
	// maxShown is how many changes of a transaction have their values shown.
	maxShown = 5
)

// ErrLimit is wrapped by the error of a rescue that a limit has cut short.
var ErrLimit = errors.New("the limit was reached")

// Request says what a survey does.
type Request struct {
	// MaxTime and MaxBytes are as in [replication.BacklogConfig].
	MaxTime  time.Duration
	MaxBytes int64
	// All lists every transaction, in memory that grows with their number.
	All        bool
	ShowValues bool
	// Rescue names the file for the transactions that cannot be applied, and
	// Force lets it replace one.
	Rescue string
	Force  bool
}

// Known is what an examination has shown before the survey.
type Known struct {
	// Idle is set if nothing waits, and Halted if the worker dies of an error.
	Idle, Halted bool
	// Refusal may name a transaction that can be read here, but not in the
	// subscriber's encoding.
	Refusal *replication.DecodingError
}

type survey struct {
	Source
	Request
	known   Known
	listing Listing
	listed  map[Verdict]int
	finder  finder
	// lacks has the findings for what the subscriber lacks, by table and columns.
	lacks map[string][]diff.Finding
	// named has the entries that the finder may yet choose.
	named  map[*Transaction]Entry
	spool  spool
	rescue *rescue
}

// Survey lists a backlog, and saves what it is asked to. What keeps it from
// reading is a gap in the listing, but an error for a rescue, which then leaves no file.
func Survey(ctx context.Context, source Source, known Known, request Request) (Listing, error) {
	s := &survey{
		Source: source, Request: request, known: known, finder: newFinder(source), listed: map[Verdict]int{},
		lacks: map[string][]diff.Finding{}, named: map[*Transaction]Entry{},
	}
	defer s.spool.close()
	if request.Rescue == "" {
		err := s.run(ctx)
		if gap := Obstacle(source, err); gap != "" {
			s.listing.Gaps, err = []string{gap}, nil
		}
		return s.listing, err
	}
	var err error
	if s.rescue, err = newRescue(request.Rescue, source.Link); err == nil {
		defer s.rescue.close()
		s.spool.dir, s.listing.Rescued = filepath.Dir(request.Rescue), &s.rescue.Rescued
		if err = s.run(ctx); err == nil {
			err = s.finish()
		}
	}
	if gap := Obstacle(source, err); gap != "" {
		err = errors.New(gap)
	}
	if err != nil {
		return Listing{}, fmt.Errorf("nothing was saved to %s, so skip nothing: %w", request.Rescue, err)
	}
	return s.listing, nil
}

func (s *survey) run(ctx context.Context) error {
	if s.known.Idle {
		s.listing.Ending = replication.EndOfBacklog
		return nil
	}
	options := Options{MaxTime: s.MaxTime, MaxBytes: s.MaxBytes, Transaction: s.transaction}
	if s.ShowValues || s.rescue != nil {
		r := recorder{s.Publisher, map[typeUse]string{}}
		options.Change = func(tx *Transaction, change catalog.Change) error {
			record, err := r.record(ctx, tx, change)
			if err != nil {
				return err
			}
			return s.spool.add(record)
		}
	}
	summary, err := Scan(ctx, s.Source, options)
	l := &s.listing
	if l.Ending = summary.Ending; l.Ending != replication.EndOfBacklog && summary.Flushed > summary.To {
		l.Unread = int64(summary.Flushed - summary.To)
	}
	if summary.Transactions > 0 {
		l.Gaps = summary.Gaps
	}
	if summary.Refusal != nil {
		l.Refusal = summary.Refusal.Message
	}
	if culprit := s.finder.result(summary); culprit != nil && (s.known.Halted || len(culprit.Faults) > 0) {
		l.Stop = new(s.named[culprit])
	}
	return err
}

func (s *survey) finish() error {
	l := &s.listing
	switch complete := l.Ending == replication.EndOfBacklog; {
	case s.rescue.Transactions > 0:
		return s.rescue.finish(complete, s.Force)
	case l.Refusal != "":
		return errors.New("the publisher cannot decode the backlog: " + l.Refusal)
	case !complete:
		return fmt.Errorf("%w before any transaction was found that cannot be applied", ErrLimit)
	}
	return nil
}

func (s *survey) transaction(tx *Transaction) error {
	defer s.spool.reset()
	// A halted subscription stops at one of those up to the culprit.
	candidate := s.known.Halted && s.finder.culprit == nil
	unsendable := s.known.Refusal != nil && s.known.Refusal.Commit.LSN == tx.LSN
	entry := s.entry(tx, candidate, unsendable)
	save := s.rescue != nil && (candidate || entry.Verdict == Refused)
	if save {
		if !tx.Whole {
			return fmt.Errorf("transaction %d, at LSN %s, was not read to its end: %w, or the publisher failed to decode it", tx.XID, tx.LSN, ErrLimit)
		}
		entry.Skip = skip(s.Link, tx.Commit, !unsendable)
		if err := s.rescue.begin(entry); err != nil {
			return err
		}
	}
	s.listed[entry.Verdict]++
	list := s.All || s.listed[entry.Verdict] <= maxListed
	if show := s.ShowValues && list && len(entry.Reasons) > 0; save || show {
		if err := s.spool.each(func(number int, line []byte) error { return s.change(&entry, number, line, save, show) }); err != nil {
			return err
		}
	}
	if s.finder.see(tx); s.finder.first == tx || s.finder.culprit == tx {
		s.named[tx] = entry
	}
	if s.listing.Totals.add(entry); list {
		s.listing.Transactions = append(s.listing.Transactions, entry)
	}
	return nil
}

// change marks a spooled record with its faults, and passes it on.
func (s *survey) change(entry *Entry, number int, line []byte, save, show bool) error {
	var faults []int
	for i, reason := range entry.Reasons {
		if reason.at.Has(number) {
			faults = append(faults, i)
		}
	}
	if show = show && len(entry.Values) < maxShown; faults != nil && (save || show) {
		record := Record{Faults: faults}
		err := json.Unmarshal(line, &record)
		if err == nil {
			line, err = json.Marshal(record)
		}
		if err != nil {
			return err
		}
		if line = append(line, '\n'); show {
			entry.Values = append(entry.Values, record)
		}
	}
	if !save {
		return nil
	}
	return s.rescue.change(line)
}

func (s *survey) entry(tx *Transaction, candidate, unsendable bool) Entry {
	entry := Entry{
		Transaction: TransactionOf(tx.Commit), EndLSN: tx.EndLSN, Partial: !tx.Whole, Verdict: Clear, Changes: tx.Changes,
		Tables: append([]TableChanges{}, tx.Tables...),
	}
	if tx.Prepared {
		entry.Prepared = &tx.GID
	}
	faults := tx.Faults
	switch {
	case len(faults) > 0 || unsendable:
		entry.Verdict = Refused
	case len(tx.Suspects) > 0 || candidate:
		entry.Verdict, faults = Suspected, tx.Suspects
	}
	for _, fault := range faults {
		for _, f := range s.findings(fault.Sighting) {
			// A suspect's error is that of a made-up example.
			reason := Reason{ID: f.ID, Rule: f.Rule, Object: f.Object, Index: fault.Index, Changes: fault.Changes.Len(), at: fault.Changes}
			if entry.Verdict == Refused {
				reason.Error = cmp.Or(f.Error, ruleError(f.Rule))
			}
			entry.Reasons = append(entry.Reasons, reason)
		}
	}
	return entry
}

func ruleError(name diff.RuleName) string {
	rules := diff.Rules()
	return rules[slices.IndexFunc(rules, func(r diff.Rule) bool { return r.Name == name })].Error
}

// findings returns what a sighting shows.
func (s *survey) findings(sighting diff.Sighting) []diff.Finding {
	if sighting.Finding != nil {
		return []diff.Finding{*sighting.Finding}
	}
	names := []string{sighting.Table.String()}
	for _, column := range sighting.Columns {
		names = append(names, column.Name)
	}
	key := strings.Join(names, "\x00")
	if _, known := s.lacks[key]; !known {
		link := s.Link
		link.Sightings, link.Stall = []diff.Sighting{sighting}, nil
		s.lacks[key] = slices.DeleteFunc(diff.Compare(link).Findings, func(f diff.Finding) bool { return f.Transaction == nil })
	}
	return s.lacks[key]
}
