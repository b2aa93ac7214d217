package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	fileFormat = "schemalag-snapshot"
	// FileVersion is the version of the format that [File.Encode] writes.
	FileVersion = 1
)

// File is a saved snapshot of a publisher, a subscriber or both.
type File struct {
	Label      string    `json:"label,omitempty"`
	Publisher  *Snapshot `json:"publisher,omitempty"`
	Subscriber *Snapshot `json:"subscriber,omitempty"`
}

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type envelope struct {
	header
	File
}

// Encode writes the file as JSON.
func (f File) Encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(envelope{header{fileFormat, FileVersion}, f})
}

// Decode reads what [File.Encode] wrote, in this release or an earlier one. It
// refuses a file that is damaged or incomplete.
func Decode(data []byte) (File, error) {
	var head header
	if err := json.Unmarshal(data, &head); err != nil {
		return File{}, fmt.Errorf("not a snapshot file: %w", located(data, err))
	}
	switch {
	case head.Format != fileFormat:
		return File{}, fmt.Errorf("not a snapshot file: its format is not %q", fileFormat)
	case head.Version < 1 || head.Version > FileVersion:
		return File{}, fmt.Errorf("the snapshot has format version %d, and this schemalag reads 1 to %d", head.Version, FileVersion)
	}
	var e envelope
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&e); err != nil {
		return File{}, fmt.Errorf("damaged snapshot: %w", located(data, err))
	}
	if e.Publisher == nil && e.Subscriber == nil {
		return File{}, errors.New("damaged snapshot: it has neither a publisher nor a subscriber")
	}
	for _, snap := range []*Snapshot{e.Publisher, e.Subscriber} {
		if snap != nil {
			if err := snap.validate(); err != nil {
				return File{}, fmt.Errorf("damaged snapshot: %w", err)
			}
		}
	}
	return e.File, nil
}

func located(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte{'\n'}), err)
	}
	return err
}

// Digest is equal for two snapshots of a database whose schema, publications
// and subscriptions are the same. Times, positions and slots do not count.
func (s *Snapshot) Digest() string {
	still := *s
	still.TakenAt, still.LSN, still.Slots, still.Subscriptions = time.Time{}, 0, nil, nil
	for _, sub := range s.Subscriptions {
		idle := *sub
		idle.Receiving = false
		still.Subscriptions = append(still.Subscriptions, &idle)
	}
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(still) // neither the hash nor these types can fail
	return hex.EncodeToString(h.Sum(nil))
}
