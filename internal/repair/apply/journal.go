package apply

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/repair"
)

// journalVersion goes up when a field of the journal or the log changes its meaning.
const journalVersion = 1

const journalFile, logFile = "journal.json", "log.jsonl"

// journal is what a link's repair must not forget. Its folder is private, as it holds rows.
type journal struct {
	Version int           `json:"version"`
	Owed    []repair.Step `json:"owed"`
	// Committing is set from just before a transaction commits until that is known.
	Committing *committing `json:"committing,omitempty"`
	// Filled says how far the backfill of each table has come.
	Filled []filled `json:"filled,omitempty"`

	dir string
	// saved takes this run's rows, and files names all that it has saved.
	saved *os.File
	files []string
}

type committing struct {
	Side diff.Side `json:"side"`
	XID  string    `json:"xid"`
	// Owed is what is owed once it has committed.
	Owed []repair.Step `json:"owed"`
}

type filled struct {
	Step     diff.Object  `json:"step"`
	Table    catalog.Name `json:"table"`
	Position []byte       `json:"position"`
}

// journalDir is the same however the subscriber was reached.
func journalDir(stateDir string, link diff.Link) string {
	server, slot := link.Subscriber.Server, ""
	if link.Reader != nil {
		slot = link.Reader.Slot
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", server.SystemID, server.Database, link.Title(), slot))
	return filepath.Join(stateDir, "repair", hex.EncodeToString(sum[:6]))
}

// openJournal creates nothing.
func openJournal(dir string, mayExist bool) (*journal, error) {
	j, path := &journal{Version: journalVersion, dir: dir}, filepath.Join(dir, journalFile)
	if !mayExist {
		return j, nil
	}
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return j, nil
	case err != nil:
		return nil, fmt.Errorf("read what is left of an earlier repair: %w", err)
	}
	j.Version = 0
	err = json.Unmarshal(data, j)
	switch {
	case j.Version > journalVersion:
		return nil, fmt.Errorf("%s is of format %d, from a newer schemalag; this one reads format %d", path, j.Version, journalVersion)
	case err != nil || j.Version < 1:
		return nil, fmt.Errorf("%s, which holds what is left of an earlier repair, is damaged; %s beside it has the steps that were run", path, logFile)
	}
	return j, nil
}

// write leaves either the old journal or the new one, and none if nothing is owed.
func (j *journal) write() error {
	path := filepath.Join(j.dir, journalFile)
	if len(j.Owed) == 0 && j.Committing == nil && len(j.Filled) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.MarshalIndent(j, "", "  ")
	if err == nil {
		err = os.MkdirAll(j.dir, 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(path, append(data, '\n'), 0o600, renameio.WithTempDir(j.dir))
	}
	if err != nil {
		return fmt.Errorf("write the repair's journal: %w", err)
	}
	return j.syncDir()
}

func (j *journal) syncDir() error {
	dir, err := os.Open(j.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// logged is a line of the log. It holds no value of a row.
type logged struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Link    string    `json:"link"`
	// Event is began, done or failed.
	Event    string      `json:"event"`
	Side     diff.Side   `json:"side"`
	Action   diff.Action `json:"action"`
	Object   diff.Object `json:"object"`
	SQL      []string    `json:"sql,omitempty"`
	Undo     []string    `json:"undo,omitempty"`
	UndoNote string      `json:"undo_note,omitempty"`
	Detail   string      `json:"detail,omitempty"`
}

// log has the lines on disk when it returns, so a definition is there before it is dropped.
func (j *journal) log(link, event, detail string, group []repair.Step) error {
	file, err := j.open(logFile)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false)
	for _, step := range group {
		line := logged{
			Version: journalVersion, At: time.Now().UTC(), Link: link, Event: event,
			Side: step.Do.Side, Action: step.Do.Action, Object: step.Do.Object, Detail: detail,
		}
		if event == "began" {
			line.SQL, line.UndoNote = step.SQL, step.UndoNote
			for _, undo := range step.Undo {
				line.Undo = append(line.Undo, undo.SQL())
			}
		}
		err = errors.Join(err, encoder.Encode(line))
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("write the repair's log: %w", err)
	}
	return nil
}

func (j *journal) open(name string) (*os.File, error) {
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(j.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	return file, j.syncDir()
}

func stamped(kind string) string {
	return kind + "-" + time.Now().UTC().Format("20060102T150405.000Z") + ".jsonl"
}

// Write and Sync make the journal a [rows.SaveFile], which exists once it holds a row.
func (j *journal) Write(lines []byte) (n int, err error) {
	if j.saved == nil {
		if j.saved, err = j.open(stamped("rows")); err != nil {
			return 0, err
		}
		j.files = append(j.files, j.saved.Name())
	}
	return j.saved.Write(lines)
}

func (j *journal) Sync() error {
	if j.saved == nil {
		return nil
	}
	return j.saved.Sync()
}

func (j *journal) close() {
	if j != nil && j.saved != nil {
		_ = j.saved.Close() // each write was synced
	}
}
