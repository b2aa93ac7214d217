//go:build unix

package batch

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lookMillis is how soon a waiting call notices a deadline or Close.
const lookMillis = 25

// detach takes a plain socket away from Go's network poller, which wakes a
// thread for each packet even while nobody reads. Other connections stay as they are.
func detach(socket net.Conn) net.Conn {
	var raw syscall.RawConn
	err := errors.ErrUnsupported
	switch plain := socket.(type) {
	case *net.TCPConn:
		raw, err = plain.SyscallConn()
	case *net.UnixConn:
		raw, err = plain.SyscallConn()
	}
	if err != nil {
		return socket
	}
	var duplicate int // non-blocking, like the original
	if raw.Control(func(fd uintptr) { duplicate, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }) != nil || err != nil {
		return socket
	}
	detached := &detachedConn{fd: duplicate, local: socket.LocalAddr(), remote: socket.RemoteAddr()}
	_ = socket.Close()
	return detached
}

// detachedConn is a [net.Conn] that waits in poll(2).
type detachedConn struct {
	local, remote               net.Addr
	readDeadline, writeDeadline atomic.Pointer[time.Time]

	mu sync.RWMutex // held for reading while fd is in use
	fd int          // -1 once closed
}

func (c *detachedConn) Read(p []byte) (int, error) {
	n, err := c.transfer(unix.Read, p, unix.POLLIN, &c.readDeadline)
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (c *detachedConn) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = c.transfer(unix.Write, p[written:], unix.POLLOUT, &c.writeDeadline)
	}
	return written, err
}

// transfer repeats a read or write until it has moved something or failed.
func (c *detachedConn) transfer(call func(int, []byte) (int, error), p []byte, event int16, deadline *atomic.Pointer[time.Time]) (int, error) {
	for {
		if t := deadline.Load(); t != nil && !t.IsZero() && time.Until(*t) <= 0 {
			return 0, os.ErrDeadlineExceeded
		}
		n, err := c.attempt(call, p, event)
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return max(n, 0), err
		}
	}
}

// attempt makes the call, and if the socket is not ready, waits a little for that.
func (c *detachedConn) attempt(call func(int, []byte) (int, error), p []byte, event int16) (int, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.fd < 0 {
		return 0, net.ErrClosed
	}
	n, err := call(c.fd, p)
	if errors.Is(err, unix.EAGAIN) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(c.fd), Events: event}}, lookMillis) //nolint:gosec // a descriptor is a C int
	}
	return n, err
}

func (c *detachedConn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd < 0 {
		return net.ErrClosed
	}
	fd := c.fd
	c.fd = -1
	return unix.Close(fd)
}

func (c *detachedConn) LocalAddr() net.Addr  { return c.local }
func (c *detachedConn) RemoteAddr() net.Addr { return c.remote }

func (c *detachedConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *detachedConn) SetReadDeadline(t time.Time) error {
	c.readDeadline.Store(&t)
	return nil
}

func (c *detachedConn) SetWriteDeadline(t time.Time) error {
	c.writeDeadline.Store(&t)
	return nil
}
