package twin

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/sandbox"
)

// templateDB holds the restored schema, of which each stage gets a copy.
const templateDB = "schemalag_template"

// patience bounds every wait for the twin's own servers.
const patience = time.Minute

// host is one of a twin's servers.
type host struct {
	remarks
	side        diff.Side
	site, other Site
	admin       string
	options     Options

	server *sandbox.Server
	// home is the superuser's session in a database that no migration runs in.
	home     *pgx.Conn
	template *catalog.Snapshot
	// holders are the roles that are members of all others.
	holders []string
	// owner gets what migrations create.
	owner string
	// invented keeps each table's made-up rows from stage to stage.
	invented map[catalog.Name]Sample
}

func (h *host) start(ctx context.Context, links int) error {
	install, err := installFor(h.side, h.site.Major)
	if err != nil {
		return err
	}
	switch h.site.Major {
	case install.Major:
	case 0:
		h.note("The %s's dump does not tell its version, so the twin has PostgreSQL %d.", h.side, install.Major)
	default:
		h.note("The %s is PostgreSQL %d, which is not installed here, so the twin has %d.", h.side, h.site.Major, install.Major)
	}
	workers := strconv.Itoa(8 + 4*links)
	settings := map[string]string{
		"autovacuum": "off", "jit": "off", "max_parallel_workers": "0", "max_locks_per_transaction": "512",
		"max_replication_slots": workers, "max_wal_senders": workers, "max_worker_processes": workers, "max_logical_replication_workers": workers,
		"log_line_prefix": logPrefix, "log_min_error_statement": "panic", "temp_file_limit": "1GB",
	}
	if install.Major >= 18 {
		settings["max_active_replication_origins"] = workers
	}
	if h.site.Snapshot != nil && h.site.Snapshot.Server.Prepares {
		settings["max_prepared_transactions"] = "8"
	}
	if h.server, err = sandbox.Start(ctx, sandbox.Options{Major: install.Major, Superuser: h.admin, Settings: settings}); err != nil {
		return err
	}
	return h.goHome(ctx)
}

// goHome opens the home session, unless it is open.
func (h *host) goHome(ctx context.Context) (err error) {
	if h.home != nil && !h.home.IsClosed() {
		return nil
	}
	db := "postgres"
	if h.site.Database.Name == db {
		db = "template1"
	}
	h.home, err = h.connect(ctx, db, h.admin, housekeeping)
	return err
}

func (h *host) stop(ctx context.Context) error {
	if h.home != nil {
		h.home.Close(ctx)
	}
	if h.server == nil {
		return nil
	}
	return h.server.Stop()
}

// housekeeping shields the superuser's sessions from what users have defined or set.
var housekeeping = map[string]string{
	"search_path": "", "session_replication_role": "replica", "default_transaction_read_only": "off",
	"synchronous_commit": "local", "lock_timeout": "0", "statement_timeout": strconv.FormatInt(patience.Milliseconds(), 10),
}

func (h *host) connect(ctx context.Context, db, role string, settings map[string]string) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(h.server.DSN(db, role) + "&target_session_attrs=any&channel_binding=disable")
	if err != nil {
		return nil, err
	}
	// This replaces whatever PGOPTIONS, PGTZ and the like have asked for.
	config.RuntimeParams = map[string]string{"application_name": "schemalag", "client_encoding": "UTF8"}
	maps.Copy(config.RuntimeParams, settings)
	config.Password, config.DefaultQueryExecMode = "", pgx.QueryExecModeExec
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to the twin's %s: %w", h.side, err)
	}
	return conn, nil
}

// do runs our own scripts, each on its own. An empty one does nothing.
func do(ctx context.Context, conn *pgx.Conn, scripts ...string) error {
	for _, sql := range scripts {
		if sql == "" {
			continue
		}
		if err := conn.PgConn().Exec(ctx, sql).Close(); err != nil {
			return err
		}
	}
	return nil
}

// poll calls done until it says so or fails, or patience runs out.
func poll(ctx context.Context, what string, done func() (bool, error)) error {
	deadline := time.Now().Add(patience)
	for pause := 2 * time.Millisecond; ; pause = min(pause+time.Millisecond, 25*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the twin waited %s in vain for %s", patience, what)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// createTemplate makes the empty database, in the nearest locale that this machine has.
func (h *host) createTemplate(ctx context.Context) error {
	db, other := h.site.Database, h.other.Database
	create := func(collate, ctype, provider string) error {
		return do(ctx, h.home, fmt.Sprintf("CREATE DATABASE %s TEMPLATE template0 OWNER %s ENCODING %s LC_COLLATE %s LC_CTYPE %s%s%s",
			templateDB, ident.Quote(db.Owner), ident.Literal(db.Encoding), ident.Literal(collate), ident.Literal(ctype), provider, h.byFileCopy()))
	}
	provider := ""
	if db.Provider == "icu" || db.Provider == "builtin" {
		provider = fmt.Sprintf(" LOCALE_PROVIDER %s %[1]s_LOCALE %s", db.Provider, ident.Literal(db.Locale))
	}
	err := create(db.Collate, db.Ctype, provider)
	if pgerr.Refusal(err) == nil {
		return err
	}
	for _, fallback := range [][2]string{{"C.UTF-8", provider}, {"C", provider}, {"C", ""}} {
		if err = create(fallback[0], fallback[0], fallback[1]); err == nil {
			h.lacks("locale "+strings.TrimSpace(db.Collate+" "+db.Locale), db.Collate == other.Collate && db.Locale == other.Locale)
			return nil
		}
	}
	return fmt.Errorf("create the twin's %s: %w", h.side, err)
}

func (h *host) byFileCopy() string {
	if h.server.Major < 15 {
		return ""
	}
	return " STRATEGY file_copy"
}

// lacks records a locale or zone that this machine does not have. That hides a
// difference between the sides, unless they agree.
func (h *host) lacks(what string, agreed bool) {
	const format = "This machine lacks the %s's %s, so the twin has another."
	if agreed {
		h.note(format, h.side, ident.Printable(what))
	} else {
		h.doubt(diff.Object{Name: h.site.Database.Name}, "Install it here, for a locale with locale-gen or localedef.", format, h.side, ident.Printable(what))
	}
}
