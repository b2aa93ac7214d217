package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	fileName     = "state.db"
	versionTable = "schemalag_version"
	// version is the number of the last migration.
	version = 4
	// The journal mode is kept in the file, and set only once that is known to be ours.
	settings = "mode=rw&_txlock=immediate&_pragma=busy_timeout(15000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNoState says that nothing has been stored in a folder yet.
var ErrNoState = errors.New("there is no state yet")

// Open opens the state in a folder, and creates both if need be. A file of an
// older release is upgraded; a newer or damaged one is refused and left alone.
func Open(ctx context.Context, dir string) (*Store, error) {
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	// SQLite gives its side files the mode of this one. It is opened here only if
	// it is new, as closing it would release the locks of this process's connections.
	file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("create the state: %w", err)
	}
	return open(ctx, dir)
}

// OpenExisting is [Open] for commands that must leave no trace. Where there is
// no state, or no folder is named, it returns [ErrNoState] and creates nothing.
func OpenExisting(ctx context.Context, dir string) (*Store, error) {
	if dir == "" {
		return nil, ErrNoState
	}
	if info, err := os.Stat(filepath.Join(dir, fileName)); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil, ErrNoState
	}
	return open(ctx, dir)
}

// OpenDaemon is [Open] for the daemon. It refuses with [ErrLocked] while another
// daemon has the folder, and checks the whole file for damage.
func OpenDaemon(ctx context.Context, dir string) (*Store, error) {
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	lock, err := lockDaemon(dir)
	if err != nil {
		return nil, err
	}
	s, err := Open(ctx, dir)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s.lock = lock
	report, err := collect(ctx, s, only[string], "PRAGMA quick_check(1)")
	if err == nil && report[0] != "ok" {
		err = s.damaged(errors.New(report[0]))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func makeFolder(dir string) error {
	if dir == "" {
		return errors.New("there is no folder for the state: give --state-dir, or set XDG_STATE_HOME or HOME")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("create the state folder: %w", err)
	}
	return nil
}

func open(ctx context.Context, dir string) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(dir, fileName))
	if err == nil {
		_, err = os.Stat(path) // names the cause, which SQLite does not
	}
	if err != nil {
		return nil, fmt.Errorf("open the state: %w", err)
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	s := &Store{db: db, path: path, writer: make(chan struct{}, 1), queued: make(chan struct{})}
	if err := s.upgrade(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// upgrade writes nothing to a file that is up to date or that it refuses.
func (s *Store) upgrade(ctx context.Context) error {
	if found, err := s.version(ctx); err != nil || found == version {
		return err
	}
	lock, err := lockUpgrade(ctx, filepath.Dir(s.path))
	if err != nil {
		return err
	}
	defer lock.Close()
	if found, err := s.version(ctx); err != nil || found == version {
		return err
	}
	if _, err := s.db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return s.explain(err)
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files, goose.WithTableName(versionTable))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return s.explain(err)
}

// version is 0 for an empty file.
func (s *Store) version(ctx context.Context) (int, error) {
	var tables, ours, found int
	err := s.db.QueryRowContext(ctx, "SELECT count(*), count(*) FILTER (WHERE name = $1) FROM sqlite_schema", versionTable).Scan(&tables, &ours)
	switch {
	case err != nil || tables == 0:
		return 0, s.explain(err)
	case ours == 0:
		return 0, fmt.Errorf("%s is another program's database, and was left as it is; choose another state folder", s.path)
	}
	err = s.db.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM "+versionTable).Scan(&found)
	if found > version {
		return 0, fmt.Errorf("the state in %s is from a newer release (version %d; this one reads up to %d), and was left as it is; upgrade schemalag or choose another state folder", s.path, found, version)
	}
	return found, s.explain(err)
}

// explain adds the file's name, and what to do, to an error of SQLite's.
func (s *Store) explain(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		return s.damaged(err)
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		return fmt.Errorf("the state in %s needs the right to read and write it and its folder: %w", s.path, err)
	}
	return fmt.Errorf("the state in %s: %w", s.path, err)
}

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("the state in %s is damaged, and was left as it is; restore a backup, or move the folder away to start afresh: %w", s.path, cause)
}
