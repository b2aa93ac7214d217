// Package draft writes a first contract from a catalog: what the schema
// guarantees, and places to fill in for what it cannot say.
package draft

import (
	"cmp"
	"fmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pattern"
)

// Options say what to draft.
type Options struct {
	// Pair narrows the tables by its publications, subscription and filter.
	Pair config.Pair
	// Tables, if there are any, stand in place of those that replicate.
	Tables []pattern.Pattern
	// ID is by default the only table's name, or else the database's.
	ID string
}

// Draft is a contract that has yet to be filled in.
type Draft struct {
	// Text is a file of the standard's version 3.1, which loads.
	Text            string
	Tables, Columns int
	Suspects        []Suspect
	Notes           []string
}

// Suspect is a column for which the draft asks for the seven parts.
type Suspect struct {
	Object string         `json:"object"`
	Type   string         `json:"type"`
	Hides  contract.Hides `json:"hides"`
	Reason string         `json:"reason"`
	// Line is where the draft has the column.
	Line int `json:"line"`
}

// New drafts from the publisher's snapshot, or without one from the subscriber's.
func New(file catalog.File, options Options) (Draft, error) {
	snap := cmp.Or(file.Publisher, file.Subscriber)
	chosen, err := choose(file, snap, options.Pair, options.Tables)
	if err != nil {
		return Draft{}, err
	}
	d := Draft{Tables: len(chosen.tables)}
	if chosen.note != "" {
		d.Notes = append(d.Notes, chosen.note)
	}
	var tables []table
	for _, t := range chosen.tables {
		columns := t.Columns
		if sent, published := chosen.sent[t.Name]; published {
			columns = sent.Columns
		}
		tables, d.Columns = append(tables, describe(snap, t, columns)), d.Columns+len(columns)
	}
	id := snap.Server.Database
	if len(tables) == 1 {
		id = tables[0].Name.Name
	}
	if d.Text, err = write(cmp.Or(options.ID, id), tables); err != nil {
		return Draft{}, err
	}
	if len(d.Text) > contract.MaxBytes {
		return Draft{}, fmt.Errorf("a draft of %d tables is larger than the limit of %d MiB for a contract; name the tables that matter",
			d.Tables, contract.MaxBytes>>20)
	}
	loaded, err := contract.Parse("the draft", d.Text)
	if err != nil {
		return Draft{}, err
	}
	for _, t := range loaded.Tables {
		for _, s := range t.Suspects() {
			object := ident.Join(t.Name.Schema, t.Name.Name, s.Column.Name)
			d.Suspects = append(d.Suspects, Suspect{object, s.Column.Physical, s.Hides, s.Reason, s.Column.Line})
		}
	}
	return d, nil
}
