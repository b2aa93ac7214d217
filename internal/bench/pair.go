package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/sandbox"
)

//go:embed sql/schema.sql
var schemaSQL string

const (
	database = "postgres"
	// The roles of sql/schema.sql: one with LOGIN alone, and one that may replicate too.
	reader   = "reader"
	streamer = "streamer"
)

// pair is two servers with the same tables, t1 and up, and a subscription to all of them.
type pair struct {
	pub, sub *sandbox.Server
	tables   int
}

func newPair(ctx context.Context, tables int, keep bool) (*pair, error) {
	p := &pair{tables: tables}
	options := sandbox.Options{Keep: keep, Settings: map[string]string{
		"shared_buffers": "128MB", // PostgreSQL's default
		// pg_dump and CREATE SUBSCRIPTION lock every table at once.
		"max_locks_per_transaction": strconv.Itoa(64 + tables/20),
		// The catalogs are vacuumed once, so that this does not happen during a run.
		"autovacuum": "off",
	}}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, server := range []**sandbox.Server{&p.pub, &p.sub} {
		group.Go(func() (err error) {
			if *server, err = sandbox.Start(groupCtx, options); err != nil {
				return err
			}
			return psql(groupCtx, *server, fmt.Sprintf("\\set tables %d\n%s", tables, schemaSQL))
		})
	}
	err := group.Wait()
	if err == nil {
		err = psql(ctx, p.pub, "CREATE PUBLICATION everything FOR ALL TABLES; VACUUM ANALYZE; CHECKPOINT;")
	}
	if err == nil {
		err = psql(ctx, p.sub, fmt.Sprintf(
			"CREATE SUBSCRIPTION bench CONNECTION '%s' PUBLICATION everything WITH (copy_data = false); VACUUM ANALYZE; CHECKPOINT;",
			p.pub.DSN(database, sandbox.Superuser)))
	}
	if err != nil {
		return nil, errors.Join(err, p.stop())
	}
	return p, nil
}

// variables name the pair to schemalag, with the plain role.
func (p *pair) variables() []string {
	return []string{"SCHEMALAG_PUBLISHER=" + p.pub.DSN(database, reader), "SCHEMALAG_SUBSCRIBER=" + p.sub.DSN(database, reader)}
}

func (p *pair) stop() (err error) {
	for _, server := range []*sandbox.Server{p.sub, p.pub} {
		if server != nil {
			err = errors.Join(err, server.Stop())
		}
	}
	return err
}

// client returns a command that runs one of PostgreSQL's tools as the superuser.
func client(ctx context.Context, server *sandbox.Server, tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, server.Tool(tool), append(args, "--dbname", server.DSN(database, sandbox.Superuser))...)
	cmd.Env = server.Env()
	return cmd
}

func psql(ctx context.Context, server *sandbox.Server, script string) error {
	cmd := client(ctx, server, "psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1")
	cmd.Stdin = strings.NewReader(script)
	_, err := execute(cmd, 0)
	return err
}

// write commits about a hundred transactions a second in the last table, which leave no row behind.
func write(ctx context.Context, conn *pgx.Conn, p *pair, done func() bool) (err error) {
	sql := fmt.Sprintf("INSERT INTO t%d (account_id, code) VALUES (1, 'a'); DELETE FROM t%[1]d", p.tables)
	for err == nil && !done() {
		_, err = conn.Exec(ctx, sql)
		err = errors.Join(err, pause(ctx, 10*time.Millisecond))
	}
	return err
}
