// Package meaning plays a contract's examples, compares its versions, and runs
// an old and a new reader over the same rows. docs/contract-meaning.md is the manual.
//
// An example is played in two steps. The writers turn its input into a row, on
// the publisher. The reader turns that row into a decision, on the subscriber,
// with the row standing in for the table. Nothing is written in either.
package meaning

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
)

// player runs the SQL of contracts, and asks a server nothing twice.
type player struct {
	*contract.Run
	// writing and reading are where writers and readers run. They are equal
	// where there is one database, and empty where there is none.
	writing, reading diff.Side

	answers map[string]answer
	// stuck has the error of each writer and reader that no other value would get past.
	stuck map[string]error
}

type answer struct {
	fence.Table
	err error
}

func newPlayer(run *contract.Run) *player {
	p := &player{Run: run, answers: map[string]answer{}, stuck: map[string]error{}}
	if sides := run.Sides(); len(sides) > 0 {
		p.writing, p.reading = sides[0], sides[len(sides)-1]
	}
	return p
}

func (p *player) query(ctx context.Context, side diff.Side, sql string, args ...*string) (fence.Table, error) {
	key := asJSON([]any{side, sql, args})
	if a, asked := p.answers[key]; asked {
		return a.Table, a.err
	}
	session, err := p.Session(ctx, side)
	if err != nil {
		return fence.Table{}, err
	}
	table, err := session.Query(ctx, sql, args...)
	p.answers[key] = answer{table, err}
	return table, err
}

// attempt runs a statement that was built around source, a writer or a reader.
// A source that has written, run out of time or been denied is not run again.
func (p *player) attempt(ctx context.Context, side diff.Side, source, sql string, args ...*string) (fence.Table, error) {
	key := asJSON([]any{side, source})
	if err := p.stuck[key]; err != nil {
		return fence.Table{}, err
	}
	table, err := p.query(ctx, side, sql, args...)
	if f, ok := errors.AsType[*fence.Failure](err); ok && !f.Telling() {
		p.stuck[key] = err
	}
	return table, err
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // only strings and lists of them come here
	return string(text)
}

// setback is why a writer or a reader gave no result.
type setback struct {
	kind setbackKind
	at   contract.Place
	// message is a sentence without its full stop. It holds no value of a real row, unless those were asked for.
	message, probe string
	// home is the side of the SQL that is broken.
	home diff.Side
}

type setbackKind int

const (
	// undecided says nothing about the promise.
	undecided setbackKind = iota
	// broken SQL fails on this example, whoever runs it.
	broken
	// elsewhere is SQL that names something of the other party's, whose database was not given.
	elsewhere
	// noSession is a login that was refused or lost.
	noSession
)

// part is a writer or a reader, as a setback speaks of it.
type part struct {
	// title is such as "the writer of amount".
	title string
	at    contract.Place
	// home is the side whose database has what the part names.
	home diff.Side
	// private is set if its errors can quote a real row.
	private bool
}

// setback classes an error of [player.query] or [player.attempt].
func (p *player) setback(of part, err error) *setback {
	message, probe := fence.Explain(err, p.ShowValues || !of.private)
	f, ok := errors.AsType[*fence.Failure](err)
	switch {
	case !ok:
		return &setback{noSession, contract.Place{}, message, probe, of.home}
	case f.Cause == fence.Undefined:
		return p.absent(of, message)
	case f.Telling():
		return &setback{broken, of.at, fmt.Sprintf("%s fails: %s", of.title, message), probe, of.home}
	}
	return &setback{undecided, of.at, fmt.Sprintf("%s could not be run: %s", of.title, message), probe, of.home}
}

// absent is the setback of a part that names what is not there.
func (p *player) absent(of part, why string) *setback {
	if p.Snapshot(of.home) == nil {
		return &setback{
			elsewhere, of.at, fmt.Sprintf("%s needs the %s: %s", of.title, of.home, why),
			fmt.Sprintf("Pass --%s too, or give the example its stored values, so that each build can check its own half.", of.home), of.home,
		}
	}
	return &setback{broken, of.at, fmt.Sprintf("%s fails: %s", of.title, why), "Mend the contract, or create what it names.", of.home}
}

// unchecked is the finding for a setback that leaves a promise open. A login gives one for the whole contract.
func (p *player) unchecked(of contract.Subject, s *setback) diff.Finding {
	if s.kind == noSession {
		of = contract.Subject{Contract: of.Contract}
	}
	return p.Unchecked(of, s.at, sentence(s.message), s.probe)
}

// state returns the SQLSTATE of a failed statement, or nothing.
func state(err error) string {
	if f, ok := errors.AsType[*fence.Failure](err); ok && f.Server != nil {
		return f.Server.Code
	}
	return ""
}
