package backlog

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/schemalag/schemalag/diff"
)

// rescueVersion goes up when a field is removed or changes its meaning.
const rescueVersion = 1

// Rescued says what a rescue file holds. There is no file if Transactions is 0.
type Rescued struct {
	Path         string `json:"path"`
	Transactions int    `json:"transactions"`
	Changes      int    `json:"changes"`
}

// rescue writes a rescue file under a temporary name, until it is whole.
type rescue struct {
	Rescued
	file *os.File
	out  *bufio.Writer
}

func newRescue(path string, link diff.Link) (*rescue, error) {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.part") // with mode 0600
	if err != nil {
		return nil, err
	}
	r := &rescue{Rescued{Path: path}, file, bufio.NewWriter(file)}
	return r, json.NewEncoder(r.out).Encode(struct {
		Kind       string    `json:"kind"`
		Format     string    `json:"format"`
		Version    int       `json:"version"`
		Link       string    `json:"link"`
		Publisher  string    `json:"publisher"`
		Subscriber string    `json:"subscriber"`
		SavedAt    time.Time `json:"saved_at"`
	}{"header", "schemalag-rescue", rescueVersion, link.Title(), link.Publisher.Server.String(), link.Subscriber.Server.String(), time.Now().UTC()})
}

func (r *rescue) begin(entry Entry) error {
	r.Transactions++
	return json.NewEncoder(r.out).Encode(struct {
		Kind string `json:"kind"`
		Entry
	}{"transaction", entry})
}

func (r *rescue) change(line []byte) error {
	r.Changes++
	_, err := r.out.Write(line)
	return err
}

// finish gives the file its name. Without force, that fails if the name is taken.
func (r *rescue) finish(complete, force bool) error {
	err := json.NewEncoder(r.out).Encode(struct {
		Kind         string `json:"kind"`
		Transactions int    `json:"transactions"`
		Changes      int    `json:"changes"`
		Complete     bool   `json:"complete"`
	}{"end", r.Transactions, r.Changes, complete})
	if err = errors.Join(err, r.out.Flush(), r.file.Sync(), r.file.Close()); err != nil {
		return err
	}
	if force || os.Link(r.file.Name(), r.Path) != nil { // not every file system has links
		if _, err := os.Lstat(r.Path); !force && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s exists already", r.Path)
		}
		if err := os.Rename(r.file.Name(), r.Path); err != nil {
			return err
		}
	}
	// A SKIP is about to destroy the only other copy, so the name must be on disk too.
	dir, err := os.Open(filepath.Dir(r.Path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// close removes the temporary name, and with it a file that is not finished.
func (r *rescue) close() {
	_ = r.file.Close()
	_ = os.Remove(r.file.Name())
}
