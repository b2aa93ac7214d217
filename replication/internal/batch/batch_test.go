package batch

import (
	"context"
	"net"
	"testing"

	"golang.org/x/net/nettest"
)

func TestBehavesAsAConnection(t *testing.T) {
	nettest.TestConn(t, func() (ours, theirs net.Conn, stop func(), err error) {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, nil, err
		}
		defer func() { _ = listener.Close() }()
		if ours, err = new(net.Dialer).DialContext(context.Background(), "tcp", listener.Addr().String()); err != nil {
			return nil, nil, nil, err
		}
		if theirs, err = listener.Accept(); err != nil {
			return nil, nil, nil, err
		}
		ours = Reads(ours)
		return ours, theirs, func() { _, _ = ours.Close(), theirs.Close() }, nil
	})
}
