package catalog

import "github.com/jackc/pglogrepl"

// LSN is a position in a server's write-ahead log. Zero means unknown.
type LSN uint64

// String returns the position as PostgreSQL writes it, such as 0/16B3748.
func (l LSN) String() string { return pglogrepl.LSN(l).String() }

// MarshalText writes the position as [LSN.String] does.
func (l LSN) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a position as PostgreSQL writes it.
func (l *LSN) UnmarshalText(text []byte) error {
	parsed, err := pglogrepl.ParseLSN(string(text))
	*l = LSN(parsed)
	return err
}
