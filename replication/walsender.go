package replication

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

//go:embed sql/settings.sql
var settingsSQL string

var (
	connectReasons = reasons{
		codeInsufficientPrivilege: ErrNotAllowed,
		codeInvalidAuthorization:  ErrNotAllowed,
		codeProtocolViolation:     ErrNotAllowed,
		codeFeatureNotSupported:   ErrNotAllowed,
		codeSyntaxError:           ErrNotAllowed, // a pooler dropped the start-up parameter
		codeTooManyConnections:    ErrNoRoom,
	}
	slotReasons = reasons{
		codeInsufficientPrivilege: ErrNotAllowed,
		codeFeatureNotSupported:   ErrNotAllowed, // a standby before 16
		codeConfigurationLimit:    ErrNoRoom,
		codeLockNotAvailable:      ErrBusy,
	}
	streamReasons = reasons{
		codeLockNotAvailable: ErrBusy,
		codeUndefinedObject:  ErrNoPublication,
	}
)

// walsender is a replication connection with one temporary slot, which the
// server drops when the connection ends or meets an error. No statement here
// drops a slot, and only the connection's own is ever advanced.
type walsender struct {
	*conn
	slot string
}

// openWalsender connects. slot, a plain identifier, is the name for the slot still to be made.
func openWalsender(ctx context.Context, config Config, application, slot string) (*walsender, error) {
	limits := config.Limits
	c, err := connect(ctx, config.Conn, application, true, limits.Timeout)
	if err != nil {
		return nil, connectReasons.explain("open a replication connection", err)
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Timeout)
	defer cancel()
	// Settings must not reach a pooled connection, so first make sure of what this is.
	if _, err = pglogrepl.IdentifySystem(ctx, c.PgConn); err == nil {
		_, err = query(ctx, c.PgConn, fmt.Sprintf(settingsSQL, limits.Timeout.Milliseconds(), limits.LockTimeout.Milliseconds()))
	}
	if err != nil {
		c.close()
		return nil, connectReasons.explain("set up a replication connection", err)
	}
	return &walsender{conn: c, slot: slot}, nil
}

// create makes the slot at the end of the log, and returns that position.
func (w *walsender) create(ctx context.Context, patience time.Duration) (catalog.LSN, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	created, err := pglogrepl.CreateReplicationSlot(ctx, w.PgConn, w.slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{
		Temporary: true, Mode: pglogrepl.LogicalReplication, SnapshotAction: "NOEXPORT_SNAPSHOT",
	})
	if errors.Is(err, context.DeadlineExceeded) {
		// lock_timeout counts for each transaction anew, and not at all on a standby.
		return 0, fmt.Errorf("%w: create a slot: %w", ErrBusy, err)
	} else if err != nil {
		return 0, slotReasons.explain("create a slot", err)
	}
	var from catalog.LSN
	err = from.UnmarshalText([]byte(created.ConsistentPoint))
	return from, err
}

// copy makes the slot a copy of source, which stays as it is, and returns the position that it has confirmed.
func (w *walsender) copy(ctx context.Context, source string) (confirmed catalog.LSN, err error) {
	const temporary = true
	value, err := queryValue(ctx, w.PgConn, fmt.Sprintf("SELECT lsn FROM pg_catalog.pg_copy_logical_replication_slot(%s, %s, %t)",
		ident.Literal(source), ident.Literal(w.slot), temporary))
	if err != nil {
		return 0, slotReasons.explain("copy the slot", err)
	}
	err = confirmed.UnmarshalText(value)
	return confirmed, err
}

// advance lets the slot release what only commits before position need.
func (w *walsender) advance(ctx context.Context, position catalog.LSN) error {
	// The first pass confirms position, but moves restart_lsn one step at most.
	// Without a second, the stream would decode all the rest again, and spill it.
	pass := fmt.Sprintf("SELECT pg_catalog.pg_replication_slot_advance(%s, '%s');", ident.Literal(w.slot), position)
	if _, err := query(ctx, w.PgConn, pass+pass); err != nil {
		return slotReasons.explain("advance the slot", err)
	}
	return nil
}

// delivery is the plugin's arguments that say when a transaction is sent.
type delivery string

const (
	// inProgress sends large ones before they end, so that the walsender need not spill them to disk.
	inProgress delivery = "proto_version '2', streaming 'on'"
	atCommit   delivery = "proto_version '1'"
	atPrepare  delivery = "proto_version '3', two_phase 'on'"
)

// start begins the stream, from a publisher of that server_version_num.
func (w *walsender) start(ctx context.Context, from catalog.LSN, when delivery, config Config, version int) error {
	arguments := []string{string(when), "publication_names " + publicationNames(config.Publications)}
	if config.LocalOnly && version >= 16_00_00 {
		arguments = append(arguments, "origin 'none'")
	}
	err := pglogrepl.StartReplication(ctx, w.PgConn, w.slot, pglogrepl.LSN(from), pglogrepl.StartReplicationOptions{
		Mode: pglogrepl.LogicalReplication, PluginArgs: arguments,
	})
	if err != nil {
		return slotReasons.explain("start streaming", err)
	}
	return nil
}

// publicationNames writes a list of quoted names as a string of the replication
// grammar, in which a backslash is never special and E'…' does not exist.
func publicationNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return "'" + strings.ReplaceAll(strings.Join(quoted, ","), "'", "''") + "'"
}
