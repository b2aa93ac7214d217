package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

const maxLabel = 100

// The causes for which a label is refused.
var (
	ErrLabelExists = errors.New("exists already")
	ErrAmbiguous   = errors.New("belongs to several pairs")
)

// Label is a name for snapshots of one or both sides of a pair.
type Label struct {
	Name string
	Pair Pair
	// Entries has the publisher's first.
	Entries []Entry
}

// CheckLabel says why a name cannot be a label.
func CheckLabel(name string) error {
	if name == "" || name != strings.TrimSpace(name) || !utf8.ValidString(name) ||
		utf8.RuneCountInString(name) > maxLabel || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return fmt.Errorf("a label is 1 to %d printable characters, with no space at either end", maxLabel)
	}
	return nil
}

// SaveLabel stores the file's sides under its label, all or nothing. If the pair
// has that label, it refuses with [ErrLabelExists] unless told to overwrite; the
// snapshots that lose the label stay in the history.
func (s *Store) SaveLabel(ctx context.Context, pair string, file catalog.File, overwrite bool) error {
	name := file.Label
	if err := CheckLabel(name); err != nil {
		return err
	}
	var drafts []draft
	for _, d := range []draft{{side: diff.Publisher, snap: file.Publisher}, {side: diff.Subscriber, snap: file.Subscriber}} {
		if d.snap == nil {
			continue
		}
		d, err := s.draft(ctx, d.side, d.snap, d.snap.Digest())
		if err != nil {
			return err
		}
		drafts = append(drafts, d)
	}
	if len(drafts) == 0 {
		return fmt.Errorf("there is no snapshot to save as %q", name)
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, "UPDATE snapshots SET label = NULL WHERE pair = $1 AND label = $2", pair, name)
		if err != nil {
			return err
		}
		if n, _ := result.RowsAffected(); n > 0 && !overwrite {
			return fmt.Errorf("the label %q of %q %w", name, pair, ErrLabelExists)
		}
		for _, d := range drafts {
			if err := d.insert(ctx, tx, pair, name); err != nil {
				return err
			}
		}
		return nil
	})
}

// Labels returns every pair's labels, in the order of saving.
func (s *Store) Labels(ctx context.Context) ([]Label, error) {
	entries, err := s.entries(ctx, "WHERE label IS NOT NULL ORDER BY id")
	var labels []Label
	at := map[[2]string]int{}
	for _, e := range entries {
		key := [2]string{e.Pair, e.Label}
		if _, ok := at[key]; !ok {
			at[key] = len(labels)
			labels = append(labels, Label{Name: e.Label})
		}
		label := &labels[at[key]]
		label.Pair.add(e)
		label.Entries = append(label.Entries, e)
	}
	return labels, err
}

// FindLabel returns the label of the pair with that name, or else of the one
// pair with the same databases. With a zero pair, any one pair's will do. It
// fails with [ErrNotFound] or [ErrAmbiguous].
func (s *Store) FindLabel(ctx context.Context, name string, of Pair) (Label, error) {
	labels, err := s.Labels(ctx)
	if err != nil {
		return Label{}, err
	}
	labels = slices.DeleteFunc(labels, func(l Label) bool { return l.Name != name })
	if i := slices.IndexFunc(labels, func(l Label) bool { return l.Pair.Name == of.Name }); i >= 0 {
		return labels[i], nil
	}
	fitting := slices.DeleteFunc(slices.Clone(labels), func(l Label) bool { return of != Pair{} && !l.Pair.SameDatabases(of) })
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return Label{}, fmt.Errorf("the label %q %w: %s", name, ErrAmbiguous, pairNames(fitting))
	case len(labels) > 0:
		return Label{}, fmt.Errorf("%w for these databases, only for %s", notFound("the label %q", name), pairNames(labels))
	}
	return Label{}, notFound("the label %q", name)
}

func pairNames(labels []Label) string {
	names := make([]string, len(labels))
	for i, l := range labels {
		names[i] = fmt.Sprintf("%q", l.Pair.Name)
	}
	return strings.Join(names, ", ")
}

// LoadLabel returns the label's snapshots.
func (s *Store) LoadLabel(ctx context.Context, label Label) (catalog.File, error) {
	file := catalog.File{Label: label.Name}
	for _, e := range label.Entries {
		snap, err := s.Load(ctx, e.ID)
		switch {
		case err != nil:
			return catalog.File{}, err
		case e.Side == diff.Publisher:
			file.Publisher = snap
		default:
			file.Subscriber = snap
		}
	}
	return file, nil
}
