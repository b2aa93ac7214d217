package doctor

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
)

// patience bounds one side's checks, for a server that connects and then hangs.
const patience = 90 * time.Second

//go:embed sql/facts.sql
var factsSQL string

// Examine checks both sides of a pair at once. Whatever goes wrong is a check.
func Examine(ctx context.Context, pair config.Pair) Result {
	publisher := &exam{side: diff.Publisher, dsn: pair.Publisher, stream: pair.Stream}
	subscriber := &exam{side: diff.Subscriber, dsn: pair.Subscriber}
	var wg sync.WaitGroup
	wg.Go(func() { publisher.run(ctx) })
	wg.Go(func() { subscriber.run(ctx) })
	wg.Wait()
	checkLinks(pair, publisher, subscriber)
	return Result{pair.Name, pair.Publisher.String(), pair.Subscriber.String(), slices.Concat(publisher.checks, subscriber.checks)}
}

// exam is the checking of one side.
type exam struct {
	side   diff.Side
	dsn    dsn.DSN
	stream config.Stream

	conn  *pgx.Conn
	major int
	facts facts
	// snapshot is nil if the catalog could not be read.
	snapshot *catalog.Snapshot
	// unread has the tables whose rows the role cannot read. It is nil if that is not known.
	unread map[catalog.OID]unreadTable
	checks []Check
}

// facts is the answer of sql/facts.sql.
type facts struct {
	PID            uint32 `json:"pid"`
	Role           string `json:"role"`
	Superuser      bool   `json:"superuser"`
	Inherit        bool   `json:"inherit"`
	RDS            bool   `json:"rds"`
	Monitor        bool   `json:"monitor"`
	OriginView     bool   `json:"origin_view"`
	OriginFunction bool   `json:"origin_function"`
	CommitTimes    bool   `json:"commit_times"`
	Standby        bool   `json:"standby"`
	WALLevel       string `json:"wal_level"`
	WALLimit       string `json:"wal_limit"`
	MaxSlots       int    `json:"max_slots"`
	Slots          int    `json:"slots"`
	MaxSenders     int    `json:"max_senders"`
	Senders        int    `json:"senders"`
	IdleSlots      int    `json:"idle_slots"`
}

func (e *exam) run(ctx context.Context) {
	if e.dsn.IsZero() {
		e.note(Connection, Unknown, "No %[1]s was given (--%[1]s). snapshot works with one side; check and watch need both.", e.side)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var err error
	if e.conn, err = e.dsn.Connect(ctx); err != nil {
		e.note(Connection, Unknown, "%v", err)
		return
	}
	defer e.conn.Close(ctx)
	e.note(Connection, OK, "Connected as %s.", e.conn.Config().User)
	e.encryption(e.conn.PgConn().Conn(), e.conn.Config().Password != "")
	if !e.version(e.conn.PgConn().ParameterStatus("server_version")) {
		return
	}
	e.catalog(ctx)
	if err := e.ask(ctx, factsSQL, &e.facts); err != nil {
		e.note(Role, Unknown, "The role's rights and the settings could not be read: %v", err)
		return
	}
	e.role()
	e.askUnreadTables(ctx)
	if e.side == diff.Subscriber {
		e.origin()
		e.commitTimes()
		return
	}
	e.monitoring()
	e.walLevel()
	e.walLimit()
	e.streaming(ctx)
}

// note adds a check, and returns it for its remedy to be filled in.
func (e *exam) note(topic Topic, status Status, format string, args ...any) *Check {
	e.checks = append(e.checks, Check{Side: e.side, Topic: topic, Status: status, Message: fmt.Sprintf(format, args...)})
	return &e.checks[len(e.checks)-1]
}

// ask runs a query that gives one JSON value. It is one message, and so one
// transaction, which leaves nothing behind in a pooler.
func (e *exam) ask(ctx context.Context, query string, answer any) error {
	const settings = `SET TRANSACTION READ ONLY; SET LOCAL lock_timeout = '1s'; SET LOCAL statement_timeout = '10s';
		SET LOCAL search_path = pg_catalog, pg_temp;`
	results, err := e.conn.PgConn().Exec(ctx, settings+"\n"+query).ReadAll()
	if err != nil {
		return err
	}
	if len(results) == 0 || len(results[len(results)-1].Rows) != 1 {
		return errors.New("the answer is not one row")
	}
	return json.Unmarshal(results[len(results)-1].Rows[0][0], answer)
}
