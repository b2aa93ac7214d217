package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/sandbox"
)

const percent unit = "%.2f%%"

var coreShare = targets{10_000: 2}

// costWindow is for each run. Five take in two of the daemon's reconnections.
const costWindow = 12 * time.Second

// benchCost measures how much of a core the daemon's backends take on each server.
func benchCost(ctx context.Context, l *lab, p *pair) error {
	var meters [2]*meter
	for i, server := range []*sandbox.Server{p.pub, p.sub} {
		conn, err := pgx.Connect(ctx, server.DSN(database, sandbox.Superuser))
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		meters[i] = &meter{conn: conn}
	}
	var idle, busy [2]float64
	window := time.Duration(l.runs) * costWindow
	_, err := whileWatching(ctx, l, p.watching(reader, "--stream", "off"), func(ctx context.Context, w *daemon) (err error) {
		if _, err := w.awaitHistory(ctx, diff.Subscriber, time.Time{}); err != nil {
			return err
		}
		if idle, err = shares(ctx, meters, window/2, pause); err != nil {
			return err
		}
		busy, err = shares(ctx, meters, window, func(ctx context.Context, d time.Duration) error {
			end := time.Now().Add(d)
			return write(ctx, meters[0].conn, p, func() bool { return time.Now().After(end) })
		})
		return err
	})
	if err != nil {
		return err
	}
	l.section("watching the catalogs, %d tables, in shares of a core", p.tables)
	for i, side := range []string{"publisher", "subscriber"} {
		l.figure(side+", idle", idle[i], percent, coreShare[p.tables])
		l.figure(side+", under writes", busy[i], percent, coreShare[p.tables])
	}
	return nil
}

// shares returns the percentage of a core that each meter shows while spend passes the time.
func shares(ctx context.Context, meters [2]*meter, window time.Duration, spend func(context.Context, time.Duration) error) (used [2]float64, err error) {
	read := func(sign float64) (err error) {
		for i, m := range meters {
			cpu, readErr := m.read(ctx)
			used[i], err = used[i]+sign*cpu.Seconds(), errors.Join(err, readErr)
		}
		return err
	}
	began := time.Now()
	err = errors.Join(read(-1), spend(ctx, window), read(+1))
	for i := range used {
		used[i] *= 100 / time.Since(began).Seconds()
	}
	return used, err
}

// meter reads the CPU time that a server has spent on the daemon.
type meter struct{ conn *pgx.Conn }

// read sums the daemon's backends, the postmaster, and all of its children that have ended.
func (m *meter) read(ctx context.Context) (time.Duration, error) {
	own, err := statOf(m.conn.PgConn().PID())
	if err != nil {
		return 0, err
	}
	rows, _ := m.conn.Query(ctx, "SELECT pid FROM pg_catalog.pg_stat_activity WHERE usename = $1", reader)
	pids, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
	var total time.Duration
	for _, pid := range append(pids, own.parent) {
		if s, err := statOf(pid); err == nil { // else it has just ended, and counts with its parent
			total += s.cpu
		}
	}
	return total, err
}

type processStat struct {
	parent uint32
	// cpu includes that of children which have ended.
	cpu time.Duration
}

func statOf(pid uint32) (processStat, error) {
	// The fields of proc_pid_stat(5), counted from the one after the name.
	const parent, firstTime, lastTime, clockTick = 1, 11, 14, 10 * time.Millisecond
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return processStat{}, fmt.Errorf("this benchmark needs Linux: %w", err)
	}
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	ppid, err := strconv.ParseUint(fields[parent], 10, 32)
	s := processStat{parent: uint32(ppid)}
	for _, field := range fields[firstTime : lastTime+1] {
		ticks, bad := strconv.Atoi(field)
		s.cpu, err = s.cpu+time.Duration(ticks)*clockTick, errors.Join(err, bad)
	}
	return s, err
}
