package store

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// moment is the part of a snapshot that [catalog.Snapshot.Digest] leaves out.
type moment struct {
	TakenAt time.Time      `json:"taken_at"`
	LSN     catalog.LSN    `json:"lsn"`
	Slots   []catalog.Slot `json:"slots,omitempty"`
	// Receiving names the subscriptions that were.
	Receiving []string `json:"receiving,omitempty"`
}

func momentOf(snap *catalog.Snapshot) moment {
	m := moment{TakenAt: snap.TakenAt, LSN: snap.LSN, Slots: snap.Slots}
	for _, sub := range snap.Subscriptions {
		if sub.Receiving {
			m.Receiving = append(m.Receiving, sub.Name)
		}
	}
	return m
}

// at returns a shallow copy of the snapshot as of the moment.
func at(snap catalog.Snapshot, m moment) *catalog.Snapshot {
	snap.TakenAt, snap.LSN, snap.Slots = m.TakenAt, m.LSN, m.Slots
	snap.Subscriptions = slices.Clone(snap.Subscriptions)
	for i, sub := range snap.Subscriptions {
		snap.Subscriptions[i] = new(*sub)
		snap.Subscriptions[i].Receiving = slices.Contains(m.Receiving, sub.Name)
	}
	return &snap
}

// pack returns the compressed file of what all snapshots with this digest
// share. It stands as the file's publisher, since one database can be both sides.
func pack(snap *catalog.Snapshot) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := errors.Join(catalog.File{Publisher: at(*snap, moment{})}.Encode(w), w.Close())
	return packed.Bytes(), err
}

func unpack(packed []byte, m moment) (*catalog.Snapshot, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	file, err := catalog.Decode(data)
	if err != nil {
		return nil, err
	}
	if file.Publisher == nil {
		return nil, errors.New("the snapshot is missing from its file")
	}
	return at(*file.Publisher, m), nil
}
