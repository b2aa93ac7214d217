package main

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// condition is the state of the network behind a proxy.
type condition int

const (
	healthy condition = iota
	// severed closes every connection, old and new.
	severed
	// silent swallows all that is sent, and tells neither end when the other hangs up.
	// Its connections never work again, as when a firewall has forgotten them.
	silent
)

// proxy stands between the daemon and one server.
type proxy struct {
	listener net.Listener
	target   string

	mu        sync.Mutex
	condition condition
	pipes     map[*pipe]bool
}

// pipe is one connection through the proxy.
type pipe struct {
	client, server net.Conn
	silent         atomic.Bool
	// abandoned is set when the client has hung up, and the server is not to know yet.
	abandoned bool
}

// newProxy leads from an address to a target on the same kind of network.
func newProxy(ctx context.Context, network, address, target string) (*proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, network, address)
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, target: target, pipes: map[*pipe]bool{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p, nil
}

func (p *proxy) serve(client net.Conn) {
	server, err := new(net.Dialer).Dial(p.listener.Addr().Network(), p.target)
	if err != nil {
		_ = client.Close()
		return
	}
	c := &pipe{client: client, server: server}
	p.mu.Lock()
	p.pipes[c] = true
	p.affect(c)
	p.mu.Unlock()

	go func() {
		if c.forward(server, client); !c.silent.Load() {
			_ = client.Close()
		}
	}()
	c.forward(client, server)
	p.mu.Lock()
	defer p.mu.Unlock()
	c.abandoned = true
	p.affect(c)
}

// forward copies until the sender hangs up.
func (c *pipe) forward(from, to net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 && !c.silent.Load() {
			_, _ = to.Write(buffer[:n]) // the other direction notices a receiver that has gone
		}
		if err != nil {
			return
		}
	}
}

func (p *proxy) set(to condition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.condition = to
	for c := range p.pipes {
		p.affect(c)
	}
}

// affect does to a connection what the condition calls for. The caller holds the lock.
func (p *proxy) affect(c *pipe) {
	switch {
	case p.condition == silent:
		c.silent.Store(true)
	case p.condition == severed || c.abandoned:
		_, _ = c.client.Close(), c.server.Close()
		delete(p.pipes, c)
	}
}

func (p *proxy) close() error {
	defer p.set(severed)
	return p.listener.Close()
}
