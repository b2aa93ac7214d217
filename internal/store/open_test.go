package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/incident"
)

func TestVersionIsTheLastMigration(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		equal(t, version, len(must(fs.Glob(migrations, "migrations/sqlite/*.sql"))))
		s := openAt(t, place)
		equal(t, version, must(storedVersion(t.Context(), s.db, s.engine)))
	})
}

func TestStateIsPrivateAndDurable(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?c#d%20é", "state")
	s := must(OpenDaemon(t.Context(), dir))
	defer s.Close()
	check(t, s.SaveMemory(t.Context(), "shop", memory()))
	equal(t, 0o700, must(os.Stat(dir)).Mode().Perm())
	modes := map[string]fs.FileMode{}
	for _, entry := range must(os.ReadDir(dir)) {
		modes[entry.Name()] = must(entry.Info()).Mode()
	}
	equal(t, map[string]fs.FileMode{"state.db": 0o600, "state.db-wal": 0o600, "state.db-shm": 0o600, "watch.lock": 0o600}, modes)
	equal(t, []int{2}, must(collect(t.Context(), s, only[int], "PRAGMA synchronous")))
}

func TestOpenExistingCreatesNothing(t *testing.T) {
	empty := t.TempDir()
	for _, dir := range []string{"", empty, filepath.Join(empty, "missing")} {
		if _, err := OpenExisting(t.Context(), dir); !errors.Is(err, ErrNoState) {
			t.Errorf("%q: got %v", dir, err)
		}
	}
	equal(t, 0, len(must(os.ReadDir(empty))))
}

func TestManyOpenAndWriteAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		var group errgroup.Group
		for i := range 8 {
			group.Go(func() error {
				s, err := place.Open(t.Context())
				if err != nil {
					return err
				}
				return errors.Join(s.AddAcks(t.Context(), incident.NewAck(finding(fmt.Sprint(i)), "known", "dba", start, start)), s.Close())
			})
		}
		check(t, group.Wait())
		equal(t, 8, len(must(openAt(t, place).Acks(t.Context()))))
	})
}

func TestSecondDaemonIsRefused(t *testing.T) {
	dir := t.TempDir()
	daemon := must(OpenDaemon(t.Context(), dir))
	_, err := OpenDaemon(t.Context(), dir)
	if !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), fmt.Sprintf("(process %d) with the state folder %s", os.Getpid(), dir)) {
		t.Errorf("got %v", err)
	}
	openIn(t, dir) // commands are not kept out
	check(t, daemon.Close())
	check(t, must(OpenDaemon(t.Context(), dir)).Close())
}

func TestRefusedFilesAreLeftAlone(t *testing.T) {
	after := func(statement string) []byte {
		dir := t.TempDir()
		s := must(Open(t.Context(), dir))
		exec(t, s, statement)
		check(t, s.Close())
		return must(os.ReadFile(filepath.Join(dir, fileName)))
	}
	whole := after("SELECT 1")
	for name, c := range map[string]struct {
		content    []byte
		want       string
		daemonOnly bool
	}{
		"text":      {content: bytes.Repeat([]byte("not a database\n"), 100), want: "is damaged"},
		"cut short": {content: whole[:len(whole)/2], want: "is damaged"},
		"last page": {content: append(bytes.Clone(whole[:len(whole)-4096]), bytes.Repeat([]byte{0xff}, 4096)...), want: "is damaged", daemonOnly: true},
		"newer":     {content: after("INSERT INTO " + versionTable + " (version_id, is_applied) VALUES (99, 1)"), want: "newer release (version 99"},
		"foreign":   {content: after("DROP TABLE " + versionTable), want: "another program's"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, fileName)
			check(t, os.WriteFile(path, c.content, 0o600))
			errs := []error{failure(OpenDaemon(t.Context(), dir)), failure(OpenDaemon(t.Context(), dir))}
			if !c.daemonOnly {
				errs = append(errs, failure(Open(t.Context(), dir)), failure(OpenExisting(t.Context(), dir)))
			}
			for _, err := range errs {
				if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
					t.Errorf("got %v, want %q and the path", err, c.want)
				}
			}
			if !bytes.Equal(c.content, must(os.ReadFile(path))) {
				t.Error("the file has changed")
			}
		})
	}
}

func failure[T any](_ T, err error) error { return err }

func BenchmarkOpenExisting(b *testing.B) {
	dir := b.TempDir()
	check(b, must(Open(b.Context(), dir)).Close())
	for b.Loop() {
		s := must(OpenExisting(b.Context(), dir))
		must(s.Acks(b.Context()))
		check(b, s.Close())
	}
}
