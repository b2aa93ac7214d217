package pgtest

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"
)

var (
	// logLine matches the sandbox's log_line_prefix, for a worker.
	logLine = regexp.MustCompile(`(?m)^\S+ \S+ \S+ \[(\d+)\] \[logical replication[^]]*\] (LOG|ERROR):  (.*)$`)
	// passing matches a new worker that meets its predecessor's slot or origin.
	passing = regexp.MustCompile(`is (already )?active for PID`)
)

// workerLog picks one subscription's errors out of a log that many share.
// PostgreSQL leaves the database out of a worker's log prefix, so a worker is
// known by the process id on the line in which it announces its subscription.
type workerLog struct {
	path         string
	subscription string
	offset       int64
	ours         map[string]bool // by process id

	first, last *WorkerError
	fatal       *WorkerError // what made disable_on_error act, unless a worker has run since
}

func newWorkerLog(path, subscription string) *workerLog {
	return &workerLog{path: path, subscription: subscription, ours: map[string]bool{}}
}

// followLog skips what has been logged so far.
func followLog(path, subscription string) (*workerLog, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	log := newWorkerLog(path, subscription)
	log.offset = info.Size()
	return log, nil
}

// firstFailure returns the first error of a worker that was seen to start, if any.
func (w *workerLog) firstFailure() error {
	if err := w.read(); err != nil || w.first == nil {
		return err
	}
	return w.first
}

// read takes in the lines that have been completed since the last call.
func (w *workerLog) read() error {
	file, err := os.Open(w.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(w.offset, io.SeekStart); err != nil {
		return err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	w.offset += int64(len(text))
	for _, match := range logLine.FindAllStringSubmatch(string(text), -1) {
		w.note(match[1], match[2], match[3])
	}
	return nil
}

func (w *workerLog) note(pid, level, message string) {
	switch {
	case level == "LOG" && strings.HasSuffix(message, " has started"):
		w.ours[pid] = strings.Contains(message, `for subscription "`+w.subscription+`"`)
		if w.ours[pid] {
			w.fatal = nil
		}
	case !w.ours[pid]:
	case level == "ERROR" && !passing.MatchString(message):
		w.last = &WorkerError{Message: message}
		if w.first == nil {
			w.first = w.last
		}
	case strings.HasSuffix(message, "has been disabled because of an error"):
		w.fatal = w.last
	}
}
