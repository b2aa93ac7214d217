package sandbox_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/sandbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a server, in the publisher's version, and its first database.
func start(t *testing.T, settings map[string]string) (*sandbox.Server, *pgtest.DB) {
	t.Helper()
	s := pgtest.Start(t, settings)
	return s.Server, &pgtest.DB{Server: s, Name: "postgres"}
}

func TestDSNWorksForEveryClient(t *testing.T) {
	s, db := start(t, nil)
	const name = `Odd 'name'/é+@?%`
	db.Exec(t, `CREATE ROLE "`+name+`" LOGIN; CREATE DATABASE "`+name+`" OWNER "`+name+`"`)
	dsn := s.DSN(name, name)

	conn, err := pgx.Connect(t.Context(), dsn)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "CREATE TABLE marker AS SELECT current_user || current_database() AS who")
	must(t, err)
	for _, args := range [][]string{{"psql", dsn, "-Xc", "TABLE marker"}, {"pg_dump", dsn}} {
		cmd := exec.Command(s.Tool(args[0]), args[1:]...)
		cmd.Env = s.Env()
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), name+name) {
			t.Errorf("%s: %v\n%s", args[0], err, out)
		}
	}
}

func TestServerIsPrivate(t *testing.T) {
	t.Setenv("SCHEMALAG_SECRET", "hidden")
	s, db := start(t, nil)
	env := db.Value(t, "CREATE TABLE env (line text); COPY env FROM PROGRAM 'env; echo uid=$(id -u)'; TABLE env")
	if strings.Contains(env, "hidden") || strings.HasSuffix(env, "uid=0") || !strings.Contains(env, "HOME="+filepath.Dir(s.Socket())) {
		t.Errorf("the server runs with:\n%s", env)
	}
	if got := db.Value(t, "SHOW listen_addresses"); got != "" {
		t.Errorf("listen_addresses = %q, want none", got)
	}
	for _, path := range []string{filepath.Dir(s.Socket()), s.LogPath()} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
	}
	if os.Geteuid() == 0 { // Only root can try it as somebody else.
		cmd := exec.Command(s.Tool("psql"), s.DSN("postgres", "postgres"), "-Xc", "SELECT")
		cmd.Dir, cmd.Env = "/", s.Env()
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1, Gid: 1}}
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "failed: Permission denied") {
			t.Errorf("another user's psql: %v\n%s", err, out)
		}
	}
}

func TestSettingsReloadAndRestart(t *testing.T) {
	const odd = "it's a \\ # and\na line"
	s, db := start(t, map[string]string{"WAL_writer_delay": "20ms", "my.note": odd})
	query := "SELECT current_setting('wal_level'), current_setting('server_encoding'), current_setting('wal_writer_delay'), current_setting('my.note')"
	if got, want := db.Value(t, query), "logical|UTF8|20ms|"+odd; got != want {
		t.Errorf("settings = %q, want %q", got, want)
	}
	db.Exec(t, "ALTER SYSTEM SET wal_writer_delay = '30ms'; ALTER SYSTEM SET wal_level = replica")
	must(t, s.Reload())
	pgtest.Eventually(t, "the reload", func() bool { return db.Value(t, "SHOW wal_writer_delay") == "30ms" })
	must(t, s.Restart(t.Context()))
	if got := db.Value(t, "SHOW wal_level"); got != "replica" {
		t.Errorf("wal_level = %s after the restart", got)
	}
}

func TestShutdownCanTimeOut(t *testing.T) {
	s, db := start(t, nil)
	backend := int(db.Connect(t, "postgres").PgConn().PID())
	must(t, syscall.Kill(backend, syscall.SIGSTOP))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := s.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) || !s.Running() {
		t.Errorf("Shutdown() = %v with a frozen backend", err)
	}
	must(t, syscall.Kill(backend, syscall.SIGCONT))
	must(t, s.Shutdown(t.Context()))
	must(t, s.Restart(t.Context()))

	pids := strings.Fields(db.Value(t, "SELECT pid FROM pg_stat_activity"))
	must(t, s.Stop())
	must(t, s.Stop())
	if _, err := os.Stat(filepath.Dir(s.LogPath())); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder after Stop: %v", err)
	}
	for _, field := range pids {
		if pid, _ := strconv.Atoi(field); alive(pid) {
			t.Errorf("process %d outlives Stop", pid)
		}
	}
}

func TestFailedStartLeavesNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, tc := range map[string]struct {
		ctx      context.Context
		settings map[string]string
	}{
		`parameter "no_such_setting"`:    {t.Context(), map[string]string{"no_such_setting": "1"}},
		"listen_addresses cannot be set": {t.Context(), map[string]string{"Listen_Addresses": "localhost"}},
		"not the name of a setting":      {t.Context(), map[string]string{"a = 1\nb": "1"}},
		"context canceled":               {cancelled, nil},
	} {
		dir := shortTempDir(t)
		t.Setenv("TMPDIR", dir)
		if _, err := sandbox.Start(tc.ctx, sandbox.Options{Settings: tc.settings}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start() = %v, want %q", err, want)
		}
		if !empty(dir) {
			t.Errorf("%s: files are left", want)
		}
	}
}

func TestTempDirThatASocketCannotUse(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("long, ", 20))
	must(t, os.Mkdir(dir, 0o700))
	t.Setenv("TMPDIR", dir)
	if _, db := start(t, nil); db.Value(t, "SELECT 1") != "1" {
		t.Error("the server does not answer")
	}
}
