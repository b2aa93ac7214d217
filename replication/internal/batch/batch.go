// Package batch reads a socket in batches.
//
// A walsender sends each message by itself, and waking up for each would be
// most of a reader's CPU time. Letting a millisecond's worth gather
// avoids that.
package batch

import (
	"bufio"
	"io"
	"net"
	"sync"
	"time"
)

const (
	bufferSize = 256 << 10
	// A read of less than smallRead bytes is followed by a pause.
	smallRead = 8 << 10
	pause     = time.Millisecond
)

// Reads takes socket over. It belongs under TLS, which reads record by record.
// Data that is already buffered is returned even after the read deadline.
func Reads(socket net.Conn) net.Conn {
	socket = detach(socket)
	return &conn{Conn: socket, buffer: bufio.NewReaderSize(&pacedReader{source: socket}, bufferSize)}
}

type conn struct {
	net.Conn
	mu     sync.Mutex
	buffer *bufio.Reader
}

func (c *conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.buffer.Read(p)
}

type pacedReader struct {
	source io.Reader
	wait   bool
}

func (r *pacedReader) Read(p []byte) (int, error) {
	if r.wait {
		time.Sleep(pause)
	}
	n, err := r.source.Read(p)
	r.wait = n < smallRead
	return n, err
}
