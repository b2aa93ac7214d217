package doctor

import (
	"crypto/tls"
	"fmt"
	"net"

	"github.com/schemalag/schemalag/catalog"
)

// newestMajor is the newest version that the rules have been played on.
const newestMajor = 18

func (e *exam) encryption(socket net.Conn, password bool) {
	_, encrypted := socket.(*tls.Conn)
	switch remote, tcp := socket.RemoteAddr().(*net.TCPAddr); {
	case encrypted:
		e.note(Encryption, OK, "The connection uses TLS.")
	case !tcp || remote.IP.IsLoopback():
		e.note(Encryption, OK, "The connection stays on this host.")
	case password:
		e.note(Encryption, Advice, "The role logs in with a password, on another host, without TLS.").
			Fix = []string{"-- With ssl = on at the server, add to the connection string: sslmode=verify-full"}
	default:
		e.note(Encryption, OK, "The connection has no TLS, and no password goes over it.")
	}
}

// version reports whether the other checks can be made.
func (e *exam) version(reported string) bool {
	switch _, err := fmt.Sscanf(reported, "%d", &e.major); {
	case err != nil:
		e.note(Version, Unknown, "The server gives its version as %q.", reported)
	case e.major < catalog.OldestMajor:
		e.note(Version, Problem, "PostgreSQL %s is too old: %d or later is needed.", reported, catalog.OldestMajor)
	case e.major > newestMajor:
		e.note(Version, Advice, "PostgreSQL %s is newer than %d, the newest that the rules know. Look for a newer schemalag.", reported, newestMajor)
	default:
		e.note(Version, OK, "PostgreSQL %s.", reported)
	}
	return e.major >= catalog.OldestMajor
}

const restart = "-- Then restart the server."

func (e *exam) walLevel() {
	if e.facts.WALLevel == "logical" {
		e.note(WALLevel, OK, "wal_level is logical.")
		return
	}
	e.note(WALLevel, Problem, "wal_level is %s, so nothing can subscribe to this server.", e.facts.WALLevel).
		Fix = []string{"ALTER SYSTEM SET wal_level = logical;", restart}
}

func (e *exam) walLimit() {
	if e.facts.WALLimit != "-1" {
		e.note(WALLimit, OK, "A slot can hold back at most %s of WAL.", e.facts.WALLimit)
		return
	}
	e.note(WALLimit, Advice, "max_slot_wal_keep_size is unlimited, so a halted subscription can fill this server's disk.").Fix = []string{
		"-- Choose a size that the disk can spare. A subscriber or standby that falls further behind must be copied again.",
		"ALTER SYSTEM SET max_slot_wal_keep_size = '50GB';",
		"SELECT pg_catalog.pg_reload_conf();",
	}
}

func (e *exam) commitTimes() {
	if e.facts.CommitTimes {
		e.note(CommitTimes, OK, "track_commit_timestamp is on, so verify can tell which transaction wrote a row.")
		return
	}
	e.note(CommitTimes, Advice, "Optional: with track_commit_timestamp, verify can prove that the very transaction that failed wrote a row. "+
		"Without it, the best grade is that the row matches.").Fix = []string{"ALTER SYSTEM SET track_commit_timestamp = on;", restart}
}
