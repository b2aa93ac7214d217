//go:build !unix

package batch

import "net"

func detach(socket net.Conn) net.Conn { return socket }
