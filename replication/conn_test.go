package replication

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// interfere passes what the watcher reads and writes through functions. They
// are told whether it is a replication connection, and return whether the bytes get through.
func interfere(config Config, read, write func(replication bool) bool) {
	config.Conn.AfterNetConnect = func(_ context.Context, _ *pgconn.Config, conn net.Conn) (net.Conn, error) {
		return &faultyConn{Conn: conn, read: read, write: write}, nil
	}
}

type faultyConn struct {
	net.Conn
	replication atomic.Bool
	read, write func(replication bool) bool
}

func (c *faultyConn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if c.read(c.replication.Load()) || err != nil {
			return n, err
		}
	}
}

func (c *faultyConn) Write(p []byte) (int, error) {
	if strings.Contains(string(p), "replication\x00database") {
		c.replication.Store(true)
	}
	if !c.write(c.replication.Load()) {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func always(bool) bool { return true }

// slowLink lets the stream through at under a megabyte a second.
func slowLink(replication bool) bool {
	if replication {
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

// holdBeforeStreaming stops a watcher between making its slot and streaming, so that a backlog can build up.
func holdBeforeStreaming(t testing.TB, config Config) (held <-chan struct{}, open func()) {
	pass, open := gate(t)
	reached := make(chan struct{})
	hold := sync.OnceFunc(func() { close(reached); pass() })
	config.Conn.AfterNetConnect = func(_ context.Context, _ *pgconn.Config, conn net.Conn) (net.Conn, error) {
		return heldConn{conn, hold}, nil
	}
	return reached, open
}

type heldConn struct {
	net.Conn
	hold func()
}

func (c heldConn) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("START_REPLICATION")) {
		c.hold()
	}
	return c.Conn.Write(p)
}

func TestBlackHole(t *testing.T) {
	t.Parallel()
	for name, all := range map[string]bool{"the stream": false, "every connection": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := privateDB(t, map[string]string{"wal_sender_timeout": "0"})
			config := testConfig(t, db.DSN("monitor"))
			config.Limits.Timeout = 3 * time.Second
			var dark atomic.Bool
			passes := func(replication bool) bool { return !dark.Load() || !all && !replication }
			interfere(config, passes, always) // the server still hears us, so only we can notice
			r := watch(t, config)
			dark.Store(true)
			r.wantError(nil, "has not answered for 3s")
			pgtest.Eventually(t, "the slot is gone", func() bool { return slotCount(t, db) == 0 })
		})
	}
}

// Each tick interrupts a read, at times in the middle of a TLS record.
func TestOverTLS(t *testing.T) {
	t.Parallel()
	db := privateDB(t, nil)
	front := httptest.NewTLSServer(nil) // for its certificate
	front.Close()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go terminateTLS(client, front.TLS.Certificates, db.Server.Socket())
		}
	}()

	config := testConfig(t, "postgres://monitor@"+listener.Addr().String()+"/"+db.Name+"?sslmode=require")
	config.Limits.ReleaseWAL = 4 * megabyte
	r := watch(t, config)
	db.Exec(t, backlog+"; ALTER TABLE orders ADD a int; TRUNCATE orders")
	r.want(db, "truncate orders(a)")
	r.until("it changes slots", func() bool { return r.rotations.byNewSlot.Load() > 0 })
	r.want(db)
	r.stop()
	wantNoSlot(t, db)
}

// terminateTLS stands in for the TLS of a server that listens on a Unix socket only.
func terminateTLS(client net.Conn, certificates []tls.Certificate, socket string) {
	defer func() { _ = client.Close() }()
	server, err := new(net.Dialer).DialContext(context.Background(), "unix", socket)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	_, _ = io.CopyN(io.Discard, client, 8) // SSLRequest
	_, _ = client.Write([]byte("S"))
	secure := tls.Server(client, &tls.Config{Certificates: certificates, MinVersion: tls.VersionTLS12})
	go func() {
		_, _ = io.Copy(server, secure)
		_ = server.Close()
	}()
	_, _ = io.Copy(secure, server)
}
