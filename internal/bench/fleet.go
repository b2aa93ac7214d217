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

	"github.com/schemalag/schemalag/internal/sandbox"
)

const (
	fleetLinks, fleetTables = 100, 100
	fleetMemory             = 200
	// fleetRest is for how long the daemon is watched with nothing to do.
	fleetRest = 10 * time.Second

	whole unit = "%.0f"
)

// benchFleet has one daemon watch many links of one publisher, each with its own
// publication and subscriber database, while all of them drift and then halt.
func benchFleet(ctx context.Context, l *lab) (err error) {
	l.progress("making %d links of %d tables", fleetLinks, fleetTables)
	p := &pair{tables: fleetTables}
	defer func() { err = errors.Join(err, p.stop()) }()
	config, err := newFleet(ctx, p)
	if err == nil {
		err = os.WriteFile(l.path("fleet.yaml"), []byte(config), 0o600)
	}
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, p.pub.DSN(database, sandbox.Superuser))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	var starting, resting, halting footprint
	peak, err := whileWatching(ctx, l, []string{"--config", l.path("fleet.yaml")}, func(ctx context.Context, d *daemon) error {
		onAll := func(most *footprint, message, headline string) error {
			return most.until(ctx, conn, func() (bool, error) { return d.links(message, headline) >= fleetLinks, nil })
		}
		if err := onAll(&starting, "streaming", ""); err != nil {
			return err
		}
		// The first readings of statistics come after the streams have begun.
		for _, most := range []*footprint{&starting, &resting} {
			end := time.Now().Add(fleetRest)
			if err := most.until(ctx, conn, func() (bool, error) { return time.Now().After(end), nil }); err != nil {
				return err
			}
		}
		if links := d.links("alert", ""); links > 0 {
			return fmt.Errorf("%d links had an alert before any drift", links)
		}
		if _, err := conn.Exec(ctx, "ALTER TABLE t1 ADD COLUMN added text"); err != nil {
			return err
		}
		if err := onAll(&halting, "alert", "will halt"); err != nil {
			return err
		}
		if _, err := conn.Exec(ctx, "INSERT INTO t1 (account_id, code) VALUES (1, 'a')"); err != nil {
			return err
		}
		return onAll(&halting, "alert", "is halted on public.t1.added")
	})
	if err != nil {
		return err
	}

	l.section("%d links of %d tables, one daemon", fleetLinks, fleetTables)
	l.figure("peak memory", float64(peak)/1e6, megabytes, fleetMemory)
	starting.print(l, "while it starts", noTarget)
	resting.print(l, "at rest", 1)
	halting.print(l, "while all links halt", noTarget)
	return nil
}

// newFleet starts the pair's servers, and returns a config with all links.
func newFleet(ctx context.Context, p *pair) (config string, err error) {
	room := strconv.Itoa(fleetLinks + 20)
	settings := map[string]string{
		"autovacuum": "off", "max_connections": strconv.Itoa(3 * fleetLinks),
		"max_replication_slots": room, "max_wal_senders": room, "max_worker_processes": room, "max_logical_replication_workers": strconv.Itoa(fleetLinks),
	}
	install, err := sandbox.Find(0)
	if err != nil {
		return "", err
	}
	if install.Major >= 18 {
		settings["max_active_replication_origins"] = room
	}
	for _, server := range []**sandbox.Server{&p.pub, &p.sub} {
		if *server, err = sandbox.Start(ctx, sandbox.Options{Settings: settings}); err != nil {
			return "", err
		}
		if err := psql(ctx, *server, fmt.Sprintf("\\set tables %d\n%s", p.tables, schemaSQL)); err != nil {
			return "", err
		}
	}
	var tables []string
	for n := range p.tables {
		tables = append(tables, fmt.Sprint("t", n+1))
	}
	var publish, subscribe, links strings.Builder
	for n := range fleetLinks {
		name := fmt.Sprint("link", n+1)
		fmt.Fprintf(&publish, "CREATE PUBLICATION %s FOR TABLE %s;\n", name, strings.Join(tables, ", "))
		fmt.Fprintf(&subscribe, "\\connect template1\nCREATE DATABASE %[1]s TEMPLATE %[2]s;\n\\connect %[1]s\n"+
			"CREATE SUBSCRIPTION %[1]s CONNECTION '%[3]s' PUBLICATION %[1]s WITH (copy_data = false);\n",
			name, database, p.pub.DSN(database, sandbox.Superuser))
		fmt.Fprintf(&links, "  - {name: %s, publisher: %q, subscriber: %q}\n", name, p.pub.DSN(database, streamer), p.sub.DSN(name, reader))
	}
	if err := psql(ctx, p.pub, publish.String()); err != nil {
		return "", err
	}
	if err := psql(ctx, p.sub, subscribe.String()); err != nil {
		return "", err
	}
	return "links:\n" + links.String(), psql(ctx, p.pub, fmt.Sprintf(`SET statement_timeout = '5min'; DO $$ BEGIN
		WHILE (SELECT pg_catalog.count(*) FROM pg_catalog.pg_replication_slots WHERE active) < %d LOOP
			PERFORM pg_catalog.pg_sleep(0.1);
		END LOOP; END $$`, fleetLinks))
}

// footprint is the most that the daemon was seen to have on the publisher.
type footprint struct{ connections, slots, walsenders int }

// until looks at the publisher twenty times a second, until done says so.
func (most *footprint) until(ctx context.Context, conn *pgx.Conn, done func() (bool, error)) error {
	return poll(ctx, func() (bool, error) {
		var now footprint
		if err := conn.QueryRow(ctx, `SELECT pg_catalog.count(*) FILTER (WHERE backend_type <> 'walsender'),
				(SELECT pg_catalog.count(*) FROM pg_catalog.pg_replication_slots WHERE temporary),
				pg_catalog.count(*) FILTER (WHERE backend_type = 'walsender')
			FROM pg_catalog.pg_stat_activity WHERE usename = $1`, streamer).Scan(&now.connections, &now.slots, &now.walsenders); err != nil {
			return false, err
		}
		*most = footprint{max(most.connections, now.connections), max(most.slots, now.slots), max(most.walsenders, now.walsenders)}
		return done()
	})
}

func (most *footprint) print(l *lab, when string, streams float64) {
	l.figure("ordinary connections, "+when, float64(most.connections), whole, noTarget)
	l.figure("slots, "+when, float64(most.slots), whole, streams)
	l.figure("walsenders, "+when, float64(most.walsenders), whole, streams)
}
