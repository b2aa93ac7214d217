package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/sandbox"
)

var (
	checkShare  = targets{10_000: 1.0 / 5}
	checkMemory = targets{10_000: 100}
	// growth is the most that a table may cost, against its cost in the smallest schema.
	growth = targets{10_000: 1}
)

// tableCost is what check takes for each table, at one size of schema.
type tableCost struct {
	tables       int
	time, memory float64
}

// answer is what a check must say for its time to count.
type answer struct {
	code     int
	verdict  string
	findings []finding
}

type finding struct{ Object, Impact string }

var (
	alike   = answer{code: 0, verdict: "compatible"}
	drifted = answer{code: 1, verdict: "halts", findings: []finding{{"public.t1.nickname", "halts"}, {"public.t2.quantity", "halts"}}}
)

// benchCheck times check in turn with the usual way to compare two schemas.
func benchCheck(ctx context.Context, l *lab, p *pair) error {
	var wall, cpu, peak, inTurn, atOnce, driftWall series
	// The first round warms the caches, and does not count.
	for run := range 1 + l.runs {
		s, err := check(ctx, l, p, alike)
		if err != nil {
			return err
		}
		serial, err := dumpAndDiff(ctx, l, p, 1)
		if err != nil {
			return err
		}
		if run == 0 {
			continue
		}
		parallel, err := dumpAndDiff(ctx, l, p, 2)
		if err != nil {
			return err
		}
		d, err := checkDrifted(ctx, l, p)
		if err != nil {
			return err
		}
		wall.add(s.wall)
		cpu.add(s.cpu)
		inTurn.add(serial)
		atOnce.add(parallel)
		driftWall.add(d.wall)
		peak = append(peak, float64(max(s.peak, d.peak))/1e6)
	}
	l.section("check, %d tables", p.tables)
	l.figure("pg_dump of each side in turn, then diff", inTurn.median(), seconds, noTarget)
	l.figure("check", wall.median(), seconds, noTarget)
	l.figure("check ÷ pg_dump and diff", wall.median()/inTurn.median(), ratio, checkShare[p.tables])
	l.figure("check ÷ the same with both dumps at once", wall.median()/atOnce.median(), ratio, noTarget)
	l.figure("check of two drifts ÷ pg_dump and diff", driftWall.median()/inTurn.median(), ratio, checkShare[p.tables])
	l.figure("check's own CPU time", cpu.median(), seconds, noTarget)
	l.figure("check's peak memory", slices.Max(peak), megabytes, checkMemory[p.tables])
	perTable := tableCost{p.tables, wall.median() / float64(p.tables), slices.Max(peak) / float64(p.tables)}
	if first := l.firstCheck; first.tables == 0 {
		l.firstCheck = perTable
	} else if first.tables < p.tables {
		l.figure(fmt.Sprintf("time for a table ÷ the same at %d", first.tables), perTable.time/first.time, ratio, growth[p.tables])
		l.figure(fmt.Sprintf("memory for a table ÷ the same at %d", first.tables), perTable.memory/first.memory, ratio, growth[p.tables])
	}
	return nil
}

func check(ctx context.Context, l *lab, p *pair, want answer) (sample, error) {
	s, err := execute(l.schemalag(ctx, p, "check", "--format", "json"), want.code)
	if err != nil {
		return s, err
	}
	return s, want.compare(s.stdout, p.tables)
}

func (a answer) compare(document []byte, tables int) error {
	var got struct {
		Verdict  string
		Links    []struct{ Tables int }
		Findings []finding
	}
	if err := json.Unmarshal(document, &got); err != nil {
		return fmt.Errorf("check's output is not JSON: %w", err)
	}
	switch {
	case got.Verdict != a.verdict || !slices.Equal(got.Findings, a.findings):
		return fmt.Errorf("check says %s %v, and should say %s %v", got.Verdict, got.Findings, a.verdict, a.findings)
	case len(got.Links) != 1 || got.Links[0].Tables != tables:
		return fmt.Errorf("check counts %v tables, and should count %d on one link", got.Links, tables)
	}
	return nil
}

// checkDrifted checks while the subscriber lacks a column and has a stricter CHECK.
func checkDrifted(ctx context.Context, l *lab, p *pair) (sample, error) {
	const limit = "ALTER TABLE t2 DROP CONSTRAINT quantity_range, ADD CONSTRAINT quantity_range CHECK (quantity BETWEEN 1 AND %d)"
	err := errors.Join(psql(ctx, p.pub, "ALTER TABLE t1 ADD COLUMN nickname text"), psql(ctx, p.sub, fmt.Sprintf(limit, 500)))
	if err != nil {
		return sample{}, err
	}
	s, err := check(ctx, l, p, drifted)
	return s, errors.Join(err, psql(ctx, p.pub, "ALTER TABLE t1 DROP COLUMN nickname"), psql(ctx, p.sub, fmt.Sprintf(limit, 1002)))
}

// dumpAndDiff times the baseline, with that many dumps at a time.
func dumpAndDiff(ctx context.Context, l *lab, p *pair, atOnce int) (time.Duration, error) {
	files := []string{l.path("publisher.sql"), l.path("subscriber.sql")}
	began := time.Now()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, server := range []*sandbox.Server{p.pub, p.sub} {
		group.Go(func() error {
			_, err := execute(client(ctx, server, "pg_dump", "--schema-only", "--no-sync", "--file", files[i]), 0)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	// The dumps differ in that one has the publication and the other the subscription.
	_, err := execute(exec.CommandContext(ctx, "diff", files...), 1)
	return time.Since(began), err
}
