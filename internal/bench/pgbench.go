package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"

	"github.com/schemalag/schemalag/internal/sandbox"
)

const (
	pgbenchTables = 1_000
	// noDaemon stands where a stream's mode would.
	noDaemon = ""

	perSecond unit = "%.0f/s"
)

var (
	pgbenchLoad = []string{"--client", "4", "--time", "10", "--protocol", "prepared", "--no-vacuum"}
	pgbenchRate = regexp.MustCompile(`tps = ([\d.]+)`)
)

// benchPgbench measures what a daemon takes from the throughput of a publisher
// whose subscription is running. Each round has all three cases, in a different order.
func benchPgbench(ctx context.Context, l *lab) (err error) {
	l.progress("making pgbench's tables beside %d others", pgbenchTables)
	p, err := newPair(ctx, pgbenchTables, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.stop()) }()
	if err := initPgbench(ctx, p); err != nil {
		return err
	}
	modes := []string{noDaemon, "off", "on"}
	rates, shares := map[string]series{}, map[string]series{}
	for round := range l.runs {
		for i := range modes {
			mode := modes[(round+i)%len(modes)]
			rate, err := pgbenchBeside(ctx, l, p, mode)
			if err != nil {
				return err
			}
			rates[mode] = append(rates[mode], rate)
		}
		for _, mode := range modes {
			shares[mode] = append(shares[mode], rates[mode][round]/rates[noDaemon][round])
		}
	}
	l.section("pgbench on the publisher, %d other tables", pgbenchTables)
	l.figure("transactions with no daemon", rates[noDaemon].median(), perSecond, noTarget)
	l.figure("noise: its slowest round ÷ its fastest", slices.Min(rates[noDaemon])/slices.Max(rates[noDaemon]), ratio, noTarget)
	l.figure("with the stream off ÷ no daemon", shares["off"].median(), ratio, noTarget)
	l.figure("with the stream on ÷ no daemon", shares["on"].median(), ratio, noTarget)
	return nil
}

// initPgbench fills both sides alike while nothing of that is sent.
func initPgbench(ctx context.Context, p *pair) error {
	if err := psql(ctx, p.sub, "DROP SUBSCRIPTION bench"); err != nil {
		return err
	}
	for _, server := range []*sandbox.Server{p.pub, p.sub} {
		if _, err := pgbench(ctx, server, "--initialize", "--scale", "10", "--quiet"); err != nil {
			return err
		}
	}
	return psql(ctx, p.sub, fmt.Sprintf("CREATE SUBSCRIPTION bench CONNECTION '%s' PUBLICATION everything WITH (copy_data = false)",
		p.pub.DSN(database, sandbox.Superuser)))
}

func pgbench(ctx context.Context, server *sandbox.Server, args ...string) (sample, error) {
	cmd := exec.CommandContext(ctx, server.Tool("pgbench"), append(args, server.DSN(database, sandbox.Superuser))...)
	cmd.Env = server.Env()
	return execute(cmd, 0)
}

// pgbenchBeside returns the transactions a second beside a daemon that has settled down.
func pgbenchBeside(ctx context.Context, l *lab, p *pair, mode string) (rate float64, err error) {
	// Every case starts with a subscriber that has caught up.
	if err := psql(ctx, p.pub, `VACUUM pgbench_accounts, pgbench_branches, pgbench_tellers; CHECKPOINT; SET statement_timeout = '5min';
		DO $$ DECLARE goal pg_lsn := pg_catalog.pg_current_wal_lsn(); BEGIN
		WHILE EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE NOT temporary AND confirmed_flush_lsn < goal) LOOP
			PERFORM pg_catalog.pg_sleep(0.05);
		END LOOP; END $$`); err != nil {
		return 0, err
	}
	if mode == noDaemon {
		return pgbenchRateOf(ctx, p)
	}
	_, err = whileWatching(ctx, l, p.watching(streamer, "--stream", mode), func(ctx context.Context, d *daemon) (err error) {
		// Signatures are the last thing that a start does.
		for _, message := range []string{map[string]string{"off": "checked", "on": "streaming"}[mode], "read signatures"} {
			if err := poll(ctx, func() (bool, error) { return d.links(message, "") > 0, nil }); err != nil {
				return err
			}
		}
		if rate, err = pgbenchRateOf(ctx, p); d.links("the stream has stopped", "") > 0 {
			return errors.Join(err, errors.New("the stream did not last"))
		}
		return err
	})
	return rate, err
}

func pgbenchRateOf(ctx context.Context, p *pair) (float64, error) {
	s, err := pgbench(ctx, p.pub, pgbenchLoad...)
	if err != nil {
		return 0, err
	}
	match := pgbenchRate.FindSubmatch(s.stdout)
	if match == nil {
		return 0, fmt.Errorf("pgbench gave no rate:\n%s", s.stdout)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
