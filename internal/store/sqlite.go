package store

import (
	"context"
	"database/sql"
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
	fileName = "state.db"
	// The journal mode is kept in the file, and set only once that is known to be ours.
	settings = "mode=rw&_txlock=immediate&_pragma=busy_timeout(15000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)"
)

// sqliteFile is the [engine] of a state folder.
type sqliteFile struct{ path string }

// Open opens the state in a folder, and creates both if need be. A file of an
// older release is upgraded; a newer or damaged one is refused and left alone.
func Open(ctx context.Context, dir string) (*Store, error) {
	if err := MakeFolder(dir); err != nil {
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
	if err := MakeFolder(dir); err != nil {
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
		err = s.engine.damaged(errors.New(report[0]))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// MakeFolder creates a state folder, if need be.
func MakeFolder(dir string) error {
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
	file := sqliteFile{path}
	if err := file.upgrade(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return newStore(db, file), nil
}

// upgrade writes nothing to a file that is up to date or that it refuses.
func (f sqliteFile) upgrade(ctx context.Context, db *sql.DB) error {
	if found, err := f.version(ctx, db); err != nil || found == version {
		return err
	}
	lock, err := lockUpgrade(ctx, filepath.Dir(f.path))
	if err != nil {
		return err
	}
	defer lock.Close()
	if found, err := f.version(ctx, db); err != nil || found == version {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return f.explain(err)
	}
	return f.explain(migrate(ctx, db, goose.DialectSQLite3, "sqlite"))
}

// version is 0 for an empty file.
func (f sqliteFile) version(ctx context.Context, db *sql.DB) (int, error) {
	var tables, ours int
	err := db.QueryRowContext(ctx, "SELECT count(*), count(*) FILTER (WHERE name = $1) FROM sqlite_schema", versionTable).Scan(&tables, &ours)
	switch {
	case err != nil || tables == 0:
		return 0, f.explain(err)
	case ours == 0:
		return 0, fmt.Errorf("%s is another program's database, and was left as it is; choose another state folder", f.path)
	}
	return storedVersion(ctx, db, f)
}

func (f sqliteFile) explain(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		return f.damaged(err)
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		return fmt.Errorf("the state in %s needs the right to read and write it and its folder: %w", f.path, err)
	}
	return fmt.Errorf("the state in %s: %w", f.path, err)
}

func (f sqliteFile) damaged(cause error) error {
	return fmt.Errorf("the state in %s is %w, and was left as it is; restore a backup, or move the folder away to start afresh: %w", f.path, ErrDamaged, cause)
}

func (f sqliteFile) String() string { return f.path }

// serialise has nothing to do: a transaction begins with the file's write lock.
func (sqliteFile) serialise(context.Context, *sql.Tx) error { return nil }

func (f sqliteFile) watched(context.Context, *Store, string) (bool, error) {
	return watched(filepath.Dir(f.path)), nil
}

func (f sqliteFile) exclude(context.Context, *sql.Tx) (func() error, error) {
	lock, err := lockDaemon(filepath.Dir(f.path))
	return lock.Close, err
}

func (sqliteFile) lastID(ctx context.Context, tx *sql.Tx, table string) (id int64, err error) {
	err = tx.QueryRowContext(ctx, "SELECT coalesce(max(id), 0) FROM (SELECT max(id) AS id FROM "+table+
		" UNION ALL SELECT seq FROM sqlite_sequence WHERE name = $1)", table).Scan(&id)
	return id, err
}

func (sqliteFile) setLastID(ctx context.Context, tx *sql.Tx, table string, id int64) error {
	_, err := tx.ExecContext(ctx, "DELETE FROM sqlite_sequence WHERE name = $1", table)
	if err == nil {
		_, err = tx.ExecContext(ctx, "INSERT INTO sqlite_sequence VALUES ($1, $2)", table, id)
	}
	return err
}
