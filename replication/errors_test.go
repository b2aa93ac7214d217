package replication

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestNotAllowed(t *testing.T) {
	t.Run("no right", func(t *testing.T) {
		launch(t, testConfig(t, sharedDB(t).DSN("app")), nil).wantError(ErrNotAllowed, " to start ") // the wording differs by version
	})
	t.Run("pooler", func(t *testing.T) {
		launch(t, testConfig(t, sharedDB(t).Pgbouncer(t, "monitor")), nil).wantError(ErrNotAllowed, "replication")
	})
	t.Run("wal_level, then pg_hba.conf", func(t *testing.T) {
		db := privateDB(t, map[string]string{"wal_level": "replica"})
		config := testConfig(t, db.DSN("monitor"))
		launch(t, config, nil).wantError(ErrNotAllowed, "wal_level is replica")

		if err := os.WriteFile(db.Value(t, "SHOW hba_file"), []byte("local all postgres trust\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		db.Exec(t, "SELECT pg_reload_conf()")
		pgtest.Eventually(t, "the role is refused", func() bool {
			return strings.Contains(launch(t, config, nil).result().Error(), "pg_hba.conf")
		})
		launch(t, config, nil).wantError(ErrNotAllowed, "pg_hba.conf")
	})
}

func TestReplicationIsTheOnlyRightNeeded(t *testing.T) {
	db := privateDB(t, nil)
	db.Exec(t, `CREATE ROLE bare LOGIN REPLICATION; ALTER ROLE bare SET default_transaction_read_only = on;
		ALTER ROLE bare SET search_path = public, pg_catalog; CREATE VIEW public.pg_publication AS SELECT 1`)
	config := testConfig(t, db.DSN("bare"))
	config.Limits.ReleaseInterval = time.Millisecond
	r := watch(t, config)
	open := begin(t, db, "INSERT INTO orders VALUES (1)")
	r.until("a slot is copied", func() bool { writeWAL(t, db, 0); return r.rotations.byCopy.Load() > 0 })
	exec(t, open, "ALTER TABLE orders ADD a int; DELETE FROM orders; COMMIT")
	r.want(db, "delete orders(a)")
}

func TestMissingPublication(t *testing.T) {
	t.Run("from the start", func(t *testing.T) {
		config := testConfig(t, sharedDB(t).DSN("monitor"))
		config.Publications = []string{"PUB"}
		launch(t, config, nil).wantError(ErrNoPublication, `"PUB"`)
	})
	for name, then := range map[string]string{"dropped": "", "dropped before a write": "INSERT INTO orders VALUES (1)"} {
		t.Run(name, func(t *testing.T) {
			db := sharedDB(t)
			r := watch(t, testConfig(t, db.DSN("monitor")))
			db.Exec(t, "DROP PUBLICATION pub;"+then)
			r.wantError(ErrNoPublication, "pub")
			wantNoSlot(t, db)
		})
	}
	t.Run("one of two", func(t *testing.T) {
		db := sharedDB(t)
		db.Exec(t, "CREATE PUBLICATION other")
		config := testConfig(t, db.DSN("monitor"))
		config.Publications = append(config.Publications, "other")
		r := watch(t, config)
		db.Exec(t, "DROP PUBLICATION other; ALTER TABLE orders ADD a int; INSERT INTO orders VALUES (1)")
		if db.Server.Major >= 18 {
			r.want(db, "insert orders(a)")
		} else {
			r.wantError(ErrNoPublication, "other")
		}
	})
}

func TestBadConfig(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"no connection":      func(c *Config) { c.Conn = nil },
		"no publication":     func(c *Config) { c.Publications = nil },
		`"" cannot`:          func(c *Config) { c.Publications = []string{""} },
		`"a\x00b" cannot`:    func(c *Config) { c.Publications = []string{"a\x00b"} },
		"negative":           func(c *Config) { c.Limits.Reserve = -1 },
		"ReleaseWAL is":      func(c *Config) { c.Limits.ReleaseWAL = 1 << 30 },
		"LockTimeout is 1µs": func(c *Config) { c.Limits.LockTimeout = time.Microsecond },
		"Timeout is -1s":     func(c *Config) { c.Limits.Timeout = -time.Second },
	} {
		config := testConfig(t, "host="+t.TempDir())
		change(&config)
		if _, err := NewWatcher(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("NewWatcher() = %v, want an error with %q", err, want)
		}
	}
}
