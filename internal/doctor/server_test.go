package doctor

import (
	"crypto/tls"
	"net"
	"testing"
)

// socket has an address and nothing behind it.
type socket struct {
	net.Conn
	remote net.Addr
}

func (s socket) RemoteAddr() net.Addr { return s.remote }

func TestEncryption(t *testing.T) {
	far := socket{remote: &net.TCPAddr{IP: net.ParseIP("192.0.2.1")}}
	for name, c := range map[string]struct {
		socket   net.Conn
		password bool
		want     Status
	}{
		"another host": {far, true, Advice},
		"no password":  {far, false, OK},
		"TLS":          {tls.Client(far, nil), true, OK},
		"loopback":     {socket{remote: &net.TCPAddr{IP: net.IPv6loopback}}, true, OK},
		"Unix socket":  {socket{remote: &net.UnixAddr{}}, true, OK},
	} {
		var e exam
		if e.encryption(c.socket, c.password); e.checks[0].Status != c.want {
			t.Errorf("%s: got %+v, want %s", name, e.checks[0], c.want)
		}
	}
}

func TestVersion(t *testing.T) {
	for reported, want := range map[string]Status{
		"9.6.24": Problem, "13.9": Problem, "14.0": OK, "18.1 (Debian 18.1-1)": OK, "19beta1": Advice, "": Unknown,
	} {
		var e exam
		if goOn := e.version(reported); e.checks[0].Status != want || goOn != (want == OK || want == Advice) {
			t.Errorf("%q: got %+v and %t, want %s", reported, e.checks[0], goOn, want)
		}
	}
}
