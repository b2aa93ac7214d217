// Package dsn holds PostgreSQL connection strings without giving away their
// passwords, and connects with the settings that all of schemalag relies on.
package dsn

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const defaultConnectTimeout = 5 * time.Second

// DSN names a database. However it is printed, logged or marshalled, it shows
// as host:port/db. Its zero value names none.
type DSN struct {
	address string
	short   string
	// text is a function so that reflection, as in %v of a struct that has a
	// DSN in an unexported field, cannot reach it.
	text func() string
}

// Parse reads a URL or keyword/value string as libpq does, filling gaps from
// PG* variables and service files. Its errors never quote a password.
func Parse(text string) (DSN, error) {
	text = strings.TrimSpace(text)
	config, err := parse(text)
	if err != nil {
		return DSN{}, err
	}
	var addresses, hosts []string
	add := func(host string, port uint16) {
		address := net.JoinHostPort(host, strconv.Itoa(int(port)))
		if slices.Contains(addresses, address) {
			return
		}
		addresses = append(addresses, address)
		hosts = append(hosts, strings.TrimSuffix(address, ":5432"))
	}
	add(config.Host, config.Port)
	for _, fallback := range config.Fallbacks {
		add(fallback.Host, fallback.Port)
	}
	database := cmp.Or(config.Database, config.User)
	return DSN{
		address: strings.Join(addresses, ",") + "/" + database,
		short:   strings.Join(hosts, ",") + "/" + database,
		text:    func() string { return text },
	}, nil
}

// IsZero reports whether d names no database.
func (d DSN) IsZero() bool { return d.text == nil }

// Equal reports whether both were written alike, password included, and lead
// to the same address.
func (d DSN) Equal(other DSN) bool {
	if d.IsZero() || other.IsZero() {
		return d.IsZero() == other.IsZero()
	}
	return d.address == other.address && d.text() == other.text()
}

// String returns host:port/db, with commas between several hosts.
func (d DSN) String() string { return d.address }

// Short is like String, but leaves out the default port.
func (d DSN) Short() string { return d.short }

// GoString implements [fmt.GoStringer].
func (d DSN) GoString() string { return fmt.Sprintf("dsn.DSN(%q)", d.address) }

// LogValue implements [slog.LogValuer].
func (d DSN) LogValue() slog.Value { return slog.StringValue(d.address) }

// MarshalText writes what String does, which cannot be read back.
func (d DSN) MarshalText() ([]byte, error) { return []byte(d.address), nil }

// Config returns new settings for one connection. It reads .pgpass, service
// and certificate files again, so a rotated password needs no restart. The
// result holds the password: never print it.
//
// The settings suit pgbouncer in transaction mode: the only start-up
// parameters are application_name and client_encoding, and no statement is
// named or cached. A query is one round trip with values as text, so pgx knows
// an argument's type only from its Go type. For binary values, or arguments
// such as a slice of a named type, pass [pgx.QueryExecModeDescribeExec] first,
// which survives a pooler only inside a transaction.
func (d DSN) Config() (*pgx.ConnConfig, error) {
	if d.IsZero() {
		return nil, errors.New("no database was given")
	}
	config, err := parse(d.text())
	if err != nil {
		return nil, err
	}
	application := cmp.Or(config.RuntimeParams["application_name"], "schemalag")
	config.RuntimeParams = map[string]string{"application_name": application, "client_encoding": "UTF8"}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = defaultConnectTimeout
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.StatementCacheCapacity, config.DescriptionCacheCapacity = 0, 0
	return config, nil
}
