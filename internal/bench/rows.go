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

const (
	rowCount   = 1_000_000
	rowsShare  = 1
	rowsMemory = 100
)

// Both sides make the same rows themselves, which is quicker than replicating them.
const fillRows = `
	CREATE TABLE ledger (id bigint PRIMARY KEY, account int NOT NULL, amount numeric(12,2), state text, memo text, booked timestamptz);
	INSERT INTO ledger SELECT n, n %% 9973, n %% 100000 / 100.0, (ARRAY['new', 'paid', 'void'])[1 + n %% 3], md5(n::text),
		timestamptz '2026-01-01 00:00+00' + n * interval '1 s' FROM generate_series(1, %d) n;
	GRANT SELECT ON ledger TO PUBLIC;
	VACUUM ANALYZE ledger; CHECKPOINT;`

// benchRows times check --rows=full in turn with the usual way to compare two tables.
func benchRows(ctx context.Context, l *lab) (err error) {
	l.progress("making %d rows", rowCount)
	p, err := newPair(ctx, 2, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.stop()) }()
	fill := fmt.Sprintf(fillRows, rowCount)
	if err := errors.Join(psql(ctx, p.sub, fill), psql(ctx, p.pub, fill+awaitSlot), psql(ctx, p.sub, refreshAll)); err != nil {
		return err
	}
	var wall, baseline, peak series
	for run := range 1 + l.runs {
		s, err := checkRows(ctx, l, p)
		if err != nil {
			return err
		}
		copied, err := copyAndSum(ctx, p)
		if err != nil {
			return err
		}
		if run > 0 { // the first round warms the caches
			wall.add(s.wall)
			baseline.add(copied)
			peak = append(peak, float64(s.peak)/1e6)
		}
	}
	l.section("check --rows=full, %d rows", rowCount)
	l.figure("COPY of both sides at once, each piped to md5sum", baseline.median(), seconds, noTarget)
	l.figure("check --rows=full", wall.median(), seconds, noTarget)
	l.figure("check --rows=full ÷ COPY and md5sum", wall.median()/baseline.median(), ratio, rowsShare)
	l.figure("its peak memory", slices.Max(peak), megabytes, rowsMemory)
	return nil
}

// The publisher's rows are sent all the same, and the subscriber has to have passed them before it takes the table.
const awaitSlot = `
	SET statement_timeout = '5min';
	DO $$ DECLARE filled pg_lsn := pg_current_wal_flush_lsn(); BEGIN
		WHILE EXISTS (SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn < filled) LOOP PERFORM pg_sleep(0.1); END LOOP;
	END $$;`

const refreshAll = `SELECT format('ALTER SUBSCRIPTION %I REFRESH PUBLICATION WITH (copy_data = false)', subname) FROM pg_subscription \gexec
	`

func checkRows(ctx context.Context, l *lab, p *pair) (sample, error) {
	s, err := execute(l.schemalag(ctx, p, "check", "--rows=full", "--include", "ledger", "--format", "json"), 0)
	if err != nil {
		return s, err
	}
	var got struct {
		Links []struct{ Rows struct{ Compared int } }
	}
	if err := json.Unmarshal(s.stdout, &got); err != nil || len(got.Links) != 1 || got.Links[0].Rows.Compared != rowCount {
		return s, fmt.Errorf("check did not compare %d rows: %s", rowCount, s.stdout)
	}
	return s, nil
}

func copyAndSum(ctx context.Context, p *pair) (time.Duration, error) {
	var sums [2]string
	var group errgroup.Group
	began := time.Now()
	for i, server := range []*sandbox.Server{p.pub, p.sub} {
		group.Go(func() (err error) {
			source, sum := client(ctx, server, "psql", "-Xc", "COPY (SELECT * FROM ledger ORDER BY id) TO STDOUT"), exec.CommandContext(ctx, "md5sum")
			if sum.Stdin, err = source.StdoutPipe(); err != nil {
				return err
			}
			if err := source.Start(); err != nil {
				return err
			}
			s, err := execute(sum, 0)
			sums[i] = string(s.stdout)
			return errors.Join(err, source.Wait())
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	if sums[0] != sums[1] {
		return 0, errors.New("the two sides' checksums differ")
	}
	return time.Since(began), nil
}
