package twin

import (
	"bytes"
	"context"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
)

const logPrefix = "[%p] [%b] %e "

var (
	workerLine = regexp.MustCompile(`(?m)^\[(\d+)\] \[logical replication[^]]*\] (\w{5}) (LOG|ERROR|CONTEXT):  (.*)$`)
	// passing matches a new worker that meets its predecessor's slot or origin.
	passing = regexp.MustCompile(`is (already )?active for PID`)
)

// halt is a worker's error.
type halt struct{ pid, code, message, context string }

func (h *halt) mentions(table catalog.Name) bool {
	text := h.message + h.context
	return strings.Contains(text, `"`+table.Schema+"."+table.Name+`"`) || strings.Contains(text, `relation "`+table.Name+`"`)
}

// Settle waits until every enabled subscription has copied its tables and applied
// all that was committed before the call. If a worker fails instead, it returns
// PostgreSQL's error.
func (s *Stage) Settle(ctx context.Context) (halt string, err error) {
	s.running.Lock()
	defer s.running.Unlock()
	failed, err := s.settle(ctx)
	if failed == nil {
		return "", err
	}
	return s.mask(failed.code, failed.message), nil
}

func (s *Stage) settle(ctx context.Context) (*halt, error) {
	// Only a worker that starts from now on proves a halt. One that runs already may
	// be failing on something that has just been repaired.
	log, err := followLog(s.sub.server.LogPath())
	if err != nil {
		return nil, err
	}
	defer log.file.Close()
	// The end of ctx ends the wait. It must not end the sessions.
	steady := context.WithoutCancel(ctx)
	target, err := s.flush(steady)
	if err != nil {
		return nil, err
	}
	err = poll(ctx, "its subscriber to catch up", func() (bool, error) {
		if applied, err := s.applied(steady, target); applied || err != nil {
			log.halt = nil
			return applied, err
		}
		err := log.read()
		return log.halt != nil, err
	})
	return log.halt, err
}

// flush commits a record in another database, so that all before it can be sent, and returns its LSN.
func (s *Stage) flush(ctx context.Context) (lsn string, err error) {
	err = s.pub.home.QueryRow(ctx, "SELECT pg_catalog.pg_logical_emit_message(true, 'schemalag', '')::pg_catalog.text").Scan(&lsn)
	return lsn, err
}

func (s *Stage) applied(ctx context.Context, target string) (applied bool, err error) {
	slots, allReady := []string{}, true
	var slot string
	var ready bool
	rows, _ := s.sub.keeper.Query(ctx, script("running", nil))
	if _, err := pgx.ForEachRow(rows, []any{&slot, &ready}, func() error {
		slots, allReady = append(slots, slot), allReady && ready
		return nil
	}); err != nil {
		return false, err
	}
	if !allReady { // A table's last step waits for the apply worker to hear from the publisher.
		_, err := s.flush(ctx)
		return false, err
	}
	err = s.pub.home.QueryRow(ctx, script("applied", nil), slots, target).Scan(&applied)
	return applied, err
}

// workerLog finds the first error of a worker that it has seen start.
type workerLog struct {
	file    *os.File
	rest    []byte
	started map[string]bool
	halt    *halt
}

func followLog(path string) (*workerLog, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	_, _ = file.Seek(0, io.SeekEnd) // That of a plain file cannot fail.
	return &workerLog{file: file, started: map[string]bool{}}, nil
}

func (w *workerLog) read() error {
	more, err := io.ReadAll(w.file)
	text := append(w.rest, more...) //nolint:gocritic // rest is replaced below
	end := bytes.LastIndexByte(text, '\n') + 1
	w.rest = text[end:]
	for _, match := range workerLine.FindAllStringSubmatch(string(text[:end]), -1) {
		switch pid, code, level, message := match[1], match[2], match[3], match[4]; {
		case level == "LOG":
			w.started[pid] = w.started[pid] || strings.HasSuffix(message, " has started")
		case level == "ERROR" && w.halt == nil && w.started[pid] && !passing.MatchString(message):
			w.halt = &halt{pid: pid, code: code, message: message}
		case level == "CONTEXT" && w.halt != nil && w.halt.pid == pid:
			w.halt.context += message
		}
	}
	return err
}
