package rows

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

const positionVersion = 1

// position is where a sweep goes on. A table that is not cut into ranges needs
// none: one scan finds the buckets that are left.
type position struct {
	Version int          `json:"version"`
	Table   catalog.Name `json:"table"`
	Key     []string     `json:"key"`
	Types   []string     `json:"types"`
	From    []string     `json:"from"`
	// Done is how many rows come before it.
	Done int64 `json:"done"`
}

func (m *mender) checkpoint(done chunk) error {
	if m.job.Checkpoint == nil || done.to == nil {
		return nil
	}
	data, err := json.Marshal(position{positionVersion, m.job.Table, m.Key, m.keyTypes, done.to, m.done})
	if err != nil {
		return err
	}
	return m.job.Checkpoint(data)
}

// resume returns the range that is left: all of the table, if its key has changed.
func (m *mender) resume() (chunk, error) {
	if len(m.job.From) == 0 {
		return chunk{}, nil
	}
	var p position
	if err := json.Unmarshal(m.job.From, &p); err != nil || p.Version != positionVersion || len(p.From) != len(p.Key) {
		return chunk{}, fmt.Errorf("the position to resume at is damaged, or not of version %d", positionVersion)
	}
	if !m.ranged || p.Table != m.job.Table || !slices.Equal(p.Key, m.Key) || !slices.Equal(p.Types, m.keyTypes) {
		return chunk{}, nil
	}
	m.done = p.Done
	return chunk{from: p.From}, nil
}
