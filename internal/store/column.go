package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// only scans a row of one plain column.
func only[T any](item *T) []any { return []any{item} }

// body scans a row of one JSON column.
func body[T any](item *T) []any { return []any{asJSON[T]{item}} }

// asJSON reads and writes a value as a column of JSON text.
type asJSON[T any] struct{ value *T }

func (j asJSON[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(j.value)
	return string(text), err
}

func (j asJSON[T]) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("want JSON text, found %T", src)
	}
	return json.Unmarshal([]byte(text), j.value)
}

// asMicros reads and writes a time as microseconds since 1970.
type asMicros struct{ time *time.Time }

func (m asMicros) Value() (driver.Value, error) { return m.time.UnixMicro(), nil }

func (m asMicros) Scan(src any) error {
	micros, ok := src.(int64)
	if !ok {
		return fmt.Errorf("want a time, found %T", src)
	}
	*m.time = time.UnixMicro(micros).UTC()
	return nil
}

// asFlag writes a truth value to an integer column.
func asFlag(set bool) int {
	if set {
		return 1
	}
	return 0
}
