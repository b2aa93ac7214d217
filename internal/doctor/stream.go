package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgerr"
)

// The stream takes this many slots and walsenders, and leaves this many free.
// TestRoom holds them to the watcher's.
const (
	streamTakes  = 2
	streamLeaves = 3
)

const replicationPatience = 10 * time.Second

// noStream notes why there can be no stream, which matters if one is demanded.
func (e *exam) noStream(topic Topic, format string, args ...any) *Check {
	if e.stream == config.StreamOn {
		return e.note(topic, Problem, "The stream is set to on, but "+format, args...)
	}
	return e.note(topic, Advice, "Optional: watch will run without the stream, as "+format, args...)
}

func (e *exam) streaming(ctx context.Context) {
	switch {
	case e.stream == config.StreamOff:
		e.note(Stream, OK, "The stream is set to off, so the role needs no REPLICATION.")
		return
	case e.facts.Standby && e.major < 16:
		e.noStream(Stream, "a standby cannot decode before PostgreSQL 16. Connect to the primary.")
		return
	}
	e.room()
	// A real subscription may be about to want the last walsender.
	if e.facts.MaxSenders-e.facts.Senders < 2 {
		e.noStream(Stream, "no walsender can be spared, not even to try a replication connection.")
		return
	}
	// A pooler makes up the process ID that it tells its client.
	pooled := e.facts.PID != e.conn.PgConn().PID()
	switch err := e.replicate(ctx); {
	case err == nil:
		e.note(Stream, OK, "A replication connection works.")
	case pgerr.Code(err) == codeInsufficientPrivilege:
		grant := "ALTER ROLE " + e.quotedRole() + " REPLICATION;"
		if e.facts.RDS {
			grant = "GRANT rds_replication TO " + e.quotedRole() + ";"
		}
		e.noStream(Stream, "the role lacks REPLICATION. That right also lets it read every table and drop others' idle slots.").Grants = []string{grant}
	case pooled:
		e.noStream(Pooler, "a pooler is in the way: %v", err).
			Fix = []string{"-- Put the server's own host and port in the publisher's connection string, or set stream: off"}
	case pgerr.Code(err) == codeTooManyConnections:
		e.noStream(Stream, "the server has no connection to spare: %v", err)
	case pgerr.Code(err) != "":
		e.noStream(Stream, "the server refuses a replication connection: %v", err)
	default:
		e.note(Stream, Unknown, "A replication connection could not be tried: %v", err)
	}
}

// replicate opens a replication connection, and makes sure that it is one: a
// pooler may drop the parameter that asks for it.
func (e *exam) replicate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, replicationPatience)
	defer cancel()
	settings, err := e.dsn.Config()
	if err != nil {
		return err
	}
	settings.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, &settings.Config)
	if err != nil {
		return e.dsn.Explain(err)
	}
	defer conn.Close(ctx)
	_, err = pglogrepl.IdentifySystem(ctx, conn)
	return err
}

func (e *exam) room() {
	const needed = streamTakes + streamLeaves
	f := e.facts
	slots, senders := f.MaxSlots-f.Slots, f.MaxSenders-f.Senders-f.IdleSlots
	var fix []string
	if slots < needed {
		fix = append(fix, fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d;", f.MaxSlots+needed-slots))
	}
	if senders < needed {
		fix = append(fix, fmt.Sprintf("ALTER SYSTEM SET max_wal_senders = %d;", f.MaxSenders+needed-senders),
			"-- Raise it on physical standbys first: theirs must not be lower.")
	}
	if len(fix) == 0 {
		e.note(Room, OK, "%d slots and %d walsenders are free.", slots, senders)
		return
	}
	fix = append(fix, restart)
	e.noStream(Room, "too few slots (%d) or walsenders (%d) are free: it takes %d of each, and leaves %d for subscriptions.",
		slots, max(senders, 0), streamTakes, streamLeaves).Fix = fix
}
