package dsn

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/ident"
)

// Connect opens a connection with [DSN.Config]. Its error is that of [DSN.Explain].
func (d DSN) Connect(ctx context.Context) (*pgx.Conn, error) {
	return d.ConnectWithin(ctx, math.MaxInt64)
}

// ConnectWithin is [DSN.Connect], with no host's connect_timeout longer than limit.
func (d DSN) ConnectWithin(ctx context.Context, limit time.Duration) (*pgx.Conn, error) {
	config, err := d.Config()
	if err != nil {
		return nil, d.Explain(err)
	}
	config.ConnectTimeout = min(config.ConnectTimeout, limit)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, d.Explain(err)
	}
	return conn, nil
}

// Explain words a failure to connect to d as one plain line that names the
// address. errors.Is and errors.As still see the cause.
func (d DSN) Explain(err error) error {
	return fmt.Errorf("cannot connect to %s: %w", ident.Printable(d.String()), Plain(err))
}

// Plain is [DSN.Explain] without the address.
func Plain(err error) error {
	// pgx's own wrapper holds the settings, password included.
	if connectErr, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = connectErr.Unwrap()
	}
	return &connectError{ident.Printable(reason(err)), err}
}

type connectError struct {
	text  string
	cause error
}

func (e *connectError) Error() string { return e.text }
func (e *connectError) Unwrap() error { return e.cause }

// reason picks the most telling of the failures, of which there is one for
// each host, with and without TLS.
func reason(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		if pgErr.Code == "28P01" {
			return pgErr.Message + "; check the password in the connection string, ~/.pgpass or PGPASSWORD"
		}
		return pgErr.Message
	}
	if tlsErr, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted (" + tlsErr.Err.Error() + "); check sslrootcert and the host name"
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && !errors.Is(err, context.Canceled) {
		return "cannot look up the host: " + dnsErr.Err
	}
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "interrupted"
	case errors.Is(err, pgconn.ErrReadOnlyConnection), errors.Is(err, pgconn.ErrReadWriteConnection),
		errors.Is(err, pgconn.ErrStandbyConnection), errors.Is(err, pgconn.ErrPrimaryConnection):
		return "no server that answered is what target_session_attrs asks for"
	case errors.Is(err, context.DeadlineExceeded), isNet && netErr.Timeout():
		return "no answer in time; check the address and any firewall"
	case errors.Is(err, syscall.ECONNREFUSED), isNet && errors.Is(err, syscall.ENOENT):
		return "connection refused; is the server running there?"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		return "the other end closed the connection"
	}
	text := err.Error()
	last := text[strings.LastIndexByte(text, '\n')+1:]
	if _, afterAddress, ok := strings.Cut(last, "): "); ok {
		return afterAddress
	}
	return last
}
