package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
)

const (
	versionTable = "schemalag_version"
	// version is the number of the last migration, which is the same for both engines.
	version = 4
)

//go:embed migrations
var migrations embed.FS

var (
	// ErrNoState says that nothing has been stored in a place yet.
	ErrNoState = errors.New("there is no state yet")
	// ErrNewer is the cause when the state is refused because of its version.
	ErrNewer = errors.New("from a newer release")
)

// Place is where the state is kept: in a PostgreSQL database, or if that is
// zero, in a folder.
type Place struct {
	Dir      string
	Database dsn.DSN
}

// Of returns the place that a config names.
func Of(cfg *config.Config) Place { return Place{cfg.StateDir, cfg.StateDSN} }

// Shared reports whether several daemons can use it.
func (p Place) Shared() bool { return !p.Database.IsZero() }

// String names it, without a password.
func (p Place) String() string {
	if p.Shared() {
		return p.Database.String()
	}
	return p.Dir
}

// Open is the function [Open] for either kind of place.
func (p Place) Open(ctx context.Context) (*Store, error) {
	if p.Shared() {
		return postgres{p.Database}.open(ctx, true)
	}
	return Open(ctx, p.Dir)
}

// OpenExisting is the function [OpenExisting] for either kind of place.
func (p Place) OpenExisting(ctx context.Context) (*Store, error) {
	if p.Shared() {
		return postgres{p.Database}.open(ctx, false)
	}
	return OpenExisting(ctx, p.Dir)
}

// OpenDaemon is the function [OpenDaemon] for either kind of place. Where that is
// shared it keeps no other daemon out, and [Store.Join] has to follow.
func (p Place) OpenDaemon(ctx context.Context) (*Store, error) {
	if p.Shared() {
		return p.Open(ctx)
	}
	return OpenDaemon(ctx, p.Dir)
}

func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string) error {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithTableName(versionTable))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

const versionQuery = "SELECT coalesce(max(version_id), 0) FROM " + versionTable

// storedVersion refuses a version that is newer than ours.
func storedVersion(ctx context.Context, db *sql.DB, e engine) (found int, err error) {
	if err := db.QueryRowContext(ctx, versionQuery).Scan(&found); err != nil {
		return 0, e.explain(err)
	}
	return found, checkVersion(found, e)
}

func checkVersion(found int, e engine) error {
	if found > version {
		return fmt.Errorf("the state in %s is %w (version %d; this one reads up to %d), and was left as it is; upgrade schemalag or keep the state elsewhere", e, ErrNewer, found, version)
	}
	return nil
}
