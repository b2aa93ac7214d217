package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/sandbox"
)

type side string

const (
	publisher  side = "publisher"
	subscriber side = "subscriber"
)

const (
	database = "postgres"
	// role is the daemon's, and no one else logs in with it.
	role = "monitor"
	// subscription is also the name of its slot and of the publication.
	subscription = "soak"
)

// commonSQL runs on both sides. The role gets every right that docs/privileges.md has a use for.
const commonSQL = `
CREATE ROLE ` + role + ` LOGIN REPLICATION IN ROLE pg_monitor;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ` + role + `;
GRANT SELECT ON pg_replication_origin_status TO ` + role + `;
GRANT EXECUTE ON FUNCTION pg_show_replication_origin_status() TO ` + role + `;
CREATE TABLE traffic (id int PRIMARY KEY, amount int);
CREATE TABLE markers (id int PRIMARY KEY);`

// cluster is a publisher, its physical standby and a subscriber.
type cluster struct {
	// hosts take turns as the publisher.
	hosts                 [2]*sandbox.Server
	primary, standby, sub *sandbox.Server
	markers               int
}

func (c *cluster) start(ctx context.Context, major int, tables []string) error {
	settings := map[string]string{"track_commit_timestamp": "on", "hot_standby_feedback": "on", "wal_retrieve_retry_interval": "1s"}
	if keepsSlots(major) {
		settings["sync_replication_slots"] = "on"
	}
	group, starting := errgroup.WithContext(ctx)
	for _, server := range []**sandbox.Server{&c.hosts[0], &c.hosts[1], &c.sub} {
		group.Go(func() (err error) {
			*server, err = sandbox.Start(starting, sandbox.Options{Major: major, Settings: settings})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// After a failover, the daemon's DSN begins with the host that it must pass over.
	c.primary, c.standby = c.hosts[0], c.hosts[1]
	return inTurn(ctx, func(ctx context.Context) error { return c.subscribe(ctx, tables) }, c.standby.Shutdown, c.rebuildStandby)
}

func (c *cluster) subscribe(ctx context.Context, tables []string) error {
	var schema strings.Builder
	schema.WriteString(commonSQL)
	for _, table := range tables {
		schema.WriteString("BEGIN;" + onTable(tableSQL, table) + "COMMIT;")
	}
	err := errors.Join(
		execute(ctx, c.primary, schema.String()+"CREATE PUBLICATION "+subscription+" FOR ALL TABLES"),
		execute(ctx, c.sub, schema.String()))
	if err != nil {
		return err
	}
	with := "copy_data = false"
	if keepsSlots(c.primary.Major) {
		with += ", failover = true"
	}
	return execute(ctx, c.sub, fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION '%s' PUBLICATION %[1]s WITH (%[3]s)", subscription, adminDSN(c.primary), with))
}

func (c *cluster) servers() []*sandbox.Server {
	return []*sandbox.Server{c.hosts[0], c.hosts[1], c.sub}
}

func (c *cluster) server(s side) *sandbox.Server {
	if s == publisher {
		return c.primary
	}
	return c.sub
}

func (c *cluster) stop() (err error) {
	for _, server := range c.servers() {
		if server != nil {
			err = errors.Join(err, server.Stop())
		}
	}
	return err
}

// catchUp waits until the subscriber has all that was written before the call.
func (c *cluster) catchUp(ctx context.Context) error {
	c.markers++
	if err := execute(ctx, c.primary, fmt.Sprintf("INSERT INTO markers VALUES (%d)", c.markers)); err != nil {
		return err
	}
	return awaitSQL(ctx, "the subscription to catch up", c.sub, fmt.Sprintf("SELECT EXISTS (SELECT FROM markers WHERE id = %d)", c.markers))
}

// footprint is what the daemon holds on the servers.
type footprint struct{ slots, walsenders, sessions int }

func (f footprint) String() string {
	return fmt.Sprintf("%d slots, %d walsenders, %d other sessions", f.slots, f.walsenders, f.sessions)
}

// footprint counts every slot that the run has not made itself, whatever its name.
func (c *cluster) footprint(ctx context.Context) (footprint, error) {
	const sql = `SELECT (SELECT count(*) FROM pg_replication_slots WHERE slot_name NOT IN ('` + subscription + `', '` + standbySlot + `')),
		count(*) FILTER (WHERE backend_type = 'walsender'), count(*) FILTER (WHERE backend_type <> 'walsender')
		FROM pg_stat_activity WHERE usename = '` + role + `'`
	var all footprint
	for _, server := range c.servers() {
		var one footprint
		if !server.Running() {
			continue
		}
		if err := query(ctx, server, sql, &one.slots, &one.walsenders, &one.sessions); err != nil {
			return all, err
		}
		all = footprint{all.slots + one.slots, all.walsenders + one.walsenders, all.sessions + one.sessions}
	}
	return all, nil
}

// awaitStreams waits until the daemon has just so many slots and walsenders.
func (c *cluster) awaitStreams(ctx context.Context, what string, n int) error {
	return await(ctx, what, func(ctx context.Context) (bool, error) {
		f, err := c.footprint(ctx)
		if err == nil && (f.slots != n || f.walsenders != n) {
			err = fmt.Errorf("it has %s", f)
		}
		return err == nil, err
	})
}

func adminDSN(server *sandbox.Server) string { return server.DSN(database, sandbox.Superuser) }

// primaryDSN names whichever of the sockets' folders has the primary.
func primaryDSN(user string, dirs ...string) string {
	return fmt.Sprintf("host=%s port=5432 dbname=%s user=%s target_session_attrs=primary", strings.Join(dirs, ","), database, user)
}

func connected(ctx context.Context, server *sandbox.Server, work func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, adminDSN(server))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return work(ctx, conn)
}

func execute(ctx context.Context, server *sandbox.Server, sql string) error {
	return connected(ctx, server, func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return fmt.Errorf("%.200s: %w", sql, err)
		}
		return nil
	})
}

func query(ctx context.Context, server *sandbox.Server, sql string, into ...any) error {
	return connected(ctx, server, func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, sql).Scan(into...) })
}

func awaitSQL(ctx context.Context, what string, server *sandbox.Server, condition string) error {
	return await(ctx, what, func(ctx context.Context) (holds bool, err error) {
		err = query(ctx, server, condition, &holds)
		return holds, err
	})
}
