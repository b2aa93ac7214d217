package meaning

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
)

// maxVersions bounds the versions of one contract that are compared, since each meets every other.
const maxVersions = 32

// Matrix is one contract's writer versions against its reader versions.
type Matrix struct {
	Contract string `json:"contract"`
	// Title is that of the newest version.
	Title string `json:"-"`
	// Versions has the oldest first.
	Versions []Version `json:"versions"`
	// Cells has each writer's row in turn, in the order of Versions.
	Cells []Cell `json:"cells"`
}

// Version is where a version stands.
type Version struct {
	Version string          `json:"version"`
	Status  contract.Status `json:"status,omitempty"`
	File    string          `json:"file"`
	// History says what the rows that it wrote mean.
	History string `json:"historical_rows,omitempty"`
	// Retirement is empty if nothing retires it.
	Retirement []Condition `json:"retirement,omitempty"`
}

// Cell is what one version's reader makes of another's rows.
type Cell struct {
	Writer string     `json:"writer"`
	Reader string     `json:"reader"`
	Occurs Occurrence `json:"occurs"`
	// Counts is set if the cell has findings for what is not [Yes].
	Counts   bool      `json:"counts"`
	Readable Judgement `json:"readable"`
	Meaning  Judgement `json:"same_meaning"`
}

// Occurrence is whether a reader meets a writer's rows.
type Occurrence string

// The occurrences.
const (
	Now     Occurrence = "now"     // both are in use
	History Occurrence = "history" // the writer is retired, and its rows are still there
	Never   Occurrence = "never"   // the reader is retired, or one of them is not in use yet
)

// Answer is the answer to one of a cell's two questions.
type Answer string

// The answers.
const (
	Yes     Answer = "yes"
	No      Answer = "no"
	Unknown Answer = "unknown"
)

// Judgement is the worst answer among its reasons.
type Judgement struct {
	Answer  Answer   `json:"answer"`
	Reasons []Reason `json:"reasons"`
}

// Reason is one piece of evidence about one column.
type Reason struct {
	Object diff.Object `json:"object"`
	Answer Answer      `json:"answer"`
	Text   string      `json:"text"`
	// Played is set if an example shows it, and not the declarations alone.
	Played bool `json:"played,omitempty"`

	of contract.Subject
	// setback is why an example was not played.
	setback *setback
	// follows is set on a reason that only repeats one under the cell's other question.
	follows bool
}

func (j *Judgement) add(r Reason) {
	if r.Text = sentence(r.Text); slices.ContainsFunc(j.Reasons, func(o Reason) bool { return o.Object == r.Object && o.Text == r.Text }) {
		return
	}
	if j.Reasons = append(j.Reasons, r); j.Answer != No && r.Answer != Yes {
		j.Answer = r.Answer
	}
}

// Matrices compares all versions of each contract. The findings are those of the cells that count, and of retirements.
func Matrices(ctx context.Context, run *contract.Run, contracts []*contract.Contract, shadows []Shadowed, now time.Time) ([]Matrix, contract.Result) {
	return newPlayer(run).matrices(ctx, contracts, shadows, now, true)
}

// Versions returns the findings among the versions that are in use together. It leaves each version's own examples to [Examples].
func Versions(ctx context.Context, run *contract.Run, contracts []*contract.Contract, shadows []Shadowed, now time.Time) contract.Result {
	used := slices.DeleteFunc(slices.Clone(contracts), func(c *contract.Contract) bool { return !inUse(c) })
	_, result := newPlayer(run).matrices(ctx, used, shadows, now, false)
	return result
}

func (p *player) matrices(ctx context.Context, contracts []*contract.Contract, shadows []Shadowed, now time.Time, diagonal bool) (all []Matrix, result contract.Result) {
	for _, family := range families(contracts) {
		if len(family) > maxVersions {
			result.Findings = append(result.Findings, p.Unchecked(contract.Subject{Contract: family[len(family)-1]}, contract.Place{},
				fmt.Sprintf("The contract has %d versions, and at most %d are compared.", len(family), maxVersions), "Leave out the files of the oldest."))
			continue
		}
		m := Matrix{Contract: family[0].ID, Title: family[len(family)-1].Title()}
		for i, writer := range family {
			next := successor(family[i+1:])
			conditions := p.conditions(writer, next, shadows, now)
			m.Versions = append(m.Versions, Version{writer.Version, writer.Status, writer.File, writer.History, conditions})
			result.Add(p.judgeRetirement(writer, next, conditions))
			for j, reader := range family {
				if i != j || diagonal {
					cell := p.cell(ctx, writer, reader, i > j)
					m.Cells = append(m.Cells, cell)
					result.Add(p.judgeCell(cell))
				}
			}
		}
		all = append(all, m)
	}
	return all, withoutRepeats(result)
}

func (p *player) cell(ctx context.Context, writer, reader *contract.Contract, newerWriter bool) Cell {
	cell := Cell{Writer: writer.Version, Reader: reader.Version, Occurs: Never, Readable: Judgement{Yes, []Reason{}}, Meaning: Judgement{Yes, []Reason{}}}
	switch {
	case inUse(reader) && inUse(writer):
		cell.Occurs, cell.Counts = Now, true
	case inUse(reader) && writer.Status == contract.Retired:
		// By saying what its rows mean, the owner has told readers to tell them apart.
		cell.Occurs, cell.Counts = History, writer.History == ""
	}
	for _, of := range subjects(reader) {
		m := meeting{player: p, cell: &cell, writer: p.counterpart(of, writer), reader: of, newerWriter: newerWriter}
		m.judge(ctx)
	}
	unreadable := slices.IndexFunc(cell.Readable.Reasons, func(r Reason) bool { return r.Answer == No })
	if unreadable >= 0 && cell.Meaning.Answer != No {
		cell.Meaning.add(Reason{Object: cell.Readable.Reasons[unreadable].Object, Answer: Unknown, Text: "it cannot be read", follows: true})
	}
	return cell
}

func (p *player) judgeCell(cell Cell) (result contract.Result) {
	if !cell.Counts {
		return result
	}
	lead := fmt.Sprintf("Written as %s and read as %s: ", cell.Writer, cell.Reader)
	report := func(j Judgement, rule diff.RuleName) {
		for _, r := range j.Reasons {
			switch {
			case r.Answer == Yes || r.follows:
			case r.Answer == No:
				f := diff.Finding{Rule: rule, Message: lead + r.Text}
				if r.Played {
					f.Status = diff.Reproduced
				}
				result.Findings = append(result.Findings, p.breach(r.of, contract.Place{}, f, diff.Publisher,
					"Keep what the older version promises, put the new form beside it, and write both until the older version is retired."))
			case r.setback == nil:
				result.Findings = append(result.Findings, p.Unchecked(r.of, contract.Place{}, lead+r.Text, "Describe the column in both versions: its type, and the same examples with a writer and a reader."))
			default:
				result.Findings = append(result.Findings, p.unchecked(r.of, r.setback))
			}
		}
	}
	report(cell.Readable, "contract-version-unreadable")
	if report(cell.Meaning, "contract-version-meaning"); len(result.Findings) == 0 {
		result.Held++
	}
	return result
}
