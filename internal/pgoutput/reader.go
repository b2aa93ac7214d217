package pgoutput

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/schemalag/schemalag/catalog"
)

// ErrMalformed is in every error of this package. The errors never quote a row's values.
var ErrMalformed = errors.New("malformed pgoutput message")

// reader takes fields off the front of a message. After the first problem it
// returns zeros, so a caller reads all its fields and then asks once.
type reader struct {
	rest    []byte
	problem string
}

func (r *reader) fail(problem string) {
	if r.problem == "" {
		r.problem = problem
	}
	r.rest = nil
}

func (r *reader) ok() bool { return r.problem == "" }

// finish reports the first problem, or bytes that are left over.
func (r *reader) finish(kind Kind) error {
	if len(r.rest) > 0 {
		r.fail("has bytes left over")
	}
	if r.ok() {
		return nil
	}
	return fmt.Errorf("%w: type %q %s", ErrMalformed, byte(kind), r.problem)
}

// take returns the next n bytes, or nil if there are fewer.
func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail("is cut short")
		return nil
	}
	field := r.rest[:n:n]
	r.rest = r.rest[n:]
	return field
}

func (r *reader) uint8() uint8 {
	if field := r.take(1); field != nil {
		return field[0]
	}
	return 0
}

func (r *reader) uint16() uint16 {
	if field := r.take(2); field != nil {
		return binary.BigEndian.Uint16(field)
	}
	return 0
}

func (r *reader) uint32() uint32 {
	if field := r.take(4); field != nil {
		return binary.BigEndian.Uint32(field)
	}
	return 0
}

func (r *reader) uint64() uint64 {
	if field := r.take(8); field != nil {
		return binary.BigEndian.Uint64(field)
	}
	return 0
}

func (r *reader) oid() catalog.OID     { return catalog.OID(r.uint32()) }
func (r *reader) lsn() catalog.LSN     { return catalog.LSN(r.uint64()) }
func (r *reader) timestamp() Timestamp { return Timestamp(r.uint64()) } //nolint:gosec // signed on the wire
func (r *reader) int32() int32         { return int32(r.uint32()) }     //nolint:gosec // signed on the wire

// text returns the bytes before the next NUL.
func (r *reader) text() []byte {
	field, rest, found := bytes.Cut(r.rest, []byte{0})
	if !found {
		r.fail("is cut short")
		return nil
	}
	r.rest = rest
	return field
}

// name reads a schema, which is left empty for pg_catalog, and a name in it.
func (r *reader) name() catalog.Name {
	name := catalog.Name{Schema: string(r.text()), Name: string(r.text())}
	if name.Schema == "" {
		name.Schema = "pg_catalog"
	}
	return name
}
