package twin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/sandbox"
)

const (
	// pg_dump holds a share lock on every table while it runs, and DDL queues behind that.
	dumpLimit    = time.Minute
	dumpLockWait = time.Second
)

// installFor returns the binaries of a version, or else the oldest that are newer.
// Version 0 asks for the preferred ones.
func installFor(side diff.Side, major int) (sandbox.Install, error) {
	all, err := sandbox.Installed()
	if err != nil {
		return sandbox.Install{}, err
	}
	all = slices.DeleteFunc(all, func(in sandbox.Install) bool { return in.Major < major })
	switch {
	case len(all) == 0 && major == 0:
		_, err := sandbox.Find(0)
		return sandbox.Install{}, &Unbuildable{"The twin needs PostgreSQL's server binaries.", fmt.Sprint(err)}
	case len(all) == 0:
		return sandbox.Install{}, &Unbuildable{
			fmt.Sprintf("The %s is PostgreSQL %d, and neither that nor a newer version is installed here.", side, major),
			fmt.Sprintf("Install its server binaries (apt-get install postgresql-%d, or conda-forge's postgresql=%[1]d), "+
				"or set SCHEMALAG_PG_BINDIR to the folder that holds initdb.", major),
		}
	case major == 0:
		return all[0], nil
	}
	return slices.MinFunc(all, func(a, b sandbox.Install) int { return a.Major - b.Major }), nil
}

// dump fills in the site's schema.
func (s *source) dump(ctx context.Context) error {
	if err := s.refusePooler(ctx); err != nil {
		return err
	}
	settings, err := s.dsn.Config()
	if err != nil {
		return err
	}
	address, _ := s.dsn.WithoutPassword()
	args := []string{
		"--schema-only", "--no-subscriptions", "--no-security-labels", "--no-tablespaces", "--no-password", "--encoding=UTF8",
		"--lock-wait-timeout=" + strconv.FormatInt(dumpLockWait.Milliseconds(), 10), "--dbname=" + address,
	}
	grant := fmt.Sprintf("Grant SELECT on the %s's tables to %s, or give the files of pg_dump --schema-only.", s.side, ident.Quote(settings.User))
	if len(s.unreadable) > 0 && !slices.ContainsFunc(s.site.Snapshot.Tables, func(t *catalog.Table) bool { return t.IsTable() && s.mayRead(t.Name) }) {
		return &Unbuildable{fmt.Sprintf("pg_dump needs SELECT on the %s's tables, and %s has it on none.", s.side, ident.Quote(settings.User)), grant}
	}
	for _, name := range s.unreadable {
		quote := func(part string) string { return `"` + strings.ReplaceAll(part, `"`, `""`) + `"` }
		args = append(args, "--exclude-table="+quote(name.Schema)+"."+quote(name.Name))
		s.doubt(diff.Object{Schema: name.Schema, Name: name.Name}, grant, "The twin's %s lacks %s, which pg_dump cannot read without SELECT.", s.side, name)
	}
	env := append(os.Environ(), "PGAPPNAME=schemalag", "LC_ALL=C", fmt.Sprintf("PGCONNECT_TIMEOUT=%.0f", settings.ConnectTimeout.Seconds()))
	if settings.Password != "" {
		env = append(env, "PGPASSWORD="+settings.Password)
	}
	text, err := s.runDump(ctx, args, env)
	if err != nil {
		return err
	}
	statements, err := migration.ReadDump("pg_dump's output", text)
	if err != nil {
		return err
	}
	s.site.Schema = texts(sift(s.side, statements, &s.remarks))
	return nil
}

// refusePooler keeps pg_dump from emptying search_path in a session that a pooler
// would then hand to an application. A pooler gives itself away by a process id
// that is not the server's.
func (s *source) refusePooler(ctx context.Context) error {
	rows, err := s.read(ctx, "SELECT pg_catalog.pg_backend_pid()")
	if err != nil || string(rows[0][0]) == fmt.Sprint(s.conn.PgConn().PID()) {
		return err
	}
	return &Unbuildable{
		fmt.Sprintf("The %s is reached through a pooler, whose sessions pg_dump would leave with other settings.", s.side),
		"Give the server's own address, or the files of pg_dump --schema-only.",
	}
}

func (s *source) mayRead(table catalog.Name) bool { return !slices.Contains(s.unreadable, table) }

// dumpTool finds pg_dump. A host that only writes bundles needs no server binaries.
func (s *source) dumpTool() (string, error) {
	install, err := installFor(s.side, s.site.Major)
	if err == nil {
		return install.Tool("pg_dump"), nil
	}
	if tool, missing := exec.LookPath("pg_dump"); missing == nil {
		var major int
		version, _ := exec.Command(tool, "--version").Output()
		if _, _ = fmt.Sscanf(string(version), "pg_dump (PostgreSQL) %d", &major); major >= s.site.Major {
			return tool, nil
		}
	}
	return "", err
}

func (s *source) runDump(ctx context.Context, args, env []string) (string, error) {
	tool, err := s.dumpTool()
	if err != nil {
		return "", err
	}
	limited, cancel := context.WithTimeout(ctx, dumpLimit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(limited, tool, args...)
	cmd.Env, cmd.Stderr = env, &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", fmt.Errorf("run pg_dump: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(stdout, migration.MaxDumpBytes+1))
	if len(text) > migration.MaxDumpBytes {
		cancel()
	}
	err = errors.Join(err, cmd.Wait())
	complaint, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	switch {
	case err == nil:
		return string(text), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case len(text) > migration.MaxDumpBytes:
		return "", fmt.Errorf("its schema has more than %d MB", migration.MaxDumpBytes>>20)
	case limited.Err() != nil:
		return "", fmt.Errorf("pg_dump was stopped after %s", dumpLimit)
	case strings.Contains(stderr.String(), "LOCK TABLE") && strings.Contains(complaint, "timeout"):
		return "", &Unbuildable{fmt.Sprintf("A table on the %s is locked, and pg_dump gave way.", s.side), "Try again when the DDL that holds the lock has ended."}
	}
	return "", fmt.Errorf("%s (%w)", ident.Printable(complaint), err)
}
