// Package web is the daemon's HTTP server: who may reach it, its probes, its
// metrics and its reports as JSON. It mounts the page and the compatibility
// route. docs/metrics.md lists the routes, none of which changes anything.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/net/netutil"

	"github.com/schemalag/schemalag/internal/config"
)

const (
	maxConnections = 256
	maxHeaderBytes = 32 << 10
	headerTimeout  = 10 * time.Second
	// requestTimeout bounds both reading a request and working on it.
	requestTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	// farewell is how long requests may go on once the daemon stops.
	farewell = 2 * time.Second
)

// Server is a bound address.
type Server struct {
	listener net.Listener
	settings config.Web
	loopback bool
	// protection is what the web config gave at the start. Only its TLS cannot change.
	protection protection
}

// Listen checks the settings and the web config, and only then binds the address.
func Listen(settings config.Web) (*Server, error) {
	s := &Server{settings: settings}
	address, err := s.admit()
	if err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", address); err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err // the rest repeats the address
		}
		return nil, fmt.Errorf("cannot listen on %s: %w", settings.Listen, err)
	}
	return s, nil
}

// admit returns the address to bind, unless the settings are refused.
func (s *Server) admit() (string, error) {
	host, port, err := net.SplitHostPort(s.settings.Listen)
	if err != nil {
		return "", err
	}
	if s.protection, err = checkWebConfig(s.settings.ConfigFile); err != nil {
		return "", err
	}
	s.loopback = isLoopback(host)
	if s.mustBeProtected() && s.protection.lacks() != "" {
		return "", fmt.Errorf("%s is not a loopback address, and there is %s: name a web config that has both with --web-config, "+
			"listen on 127.0.0.1:%s, or pass --insecure-listen", s.settings.Listen, s.protection.lacks(), port)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1" // whatever a resolver would say
	}
	return net.JoinHostPort(host, port), nil
}

func (s *Server) mustBeProtected() bool { return !s.loopback && !s.settings.Insecure }

// isLoopback resolves no name, as the answer could be another one the next time.
func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// Close gives up the address. [Server.Serve] does so too.
func (s *Server) Close() { _ = s.listener.Close() }

// Serve answers requests until ctx ends, and then returns nil.
func (s *Server) Serve(ctx context.Context, source Source) error {
	server := &http.Server{
		Handler:           s.guard(source, routes(source)),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout, IdleTimeout: idleTimeout,
	}
	source.Log.Info("listening", "address", s.listener.Addr().String(), "tls", s.protection.tls, "auth", s.protection.auth)
	if lacks := s.protection.lacks(); !s.loopback && lacks != "" {
		source.Log.Warn("listening beyond loopback with " + lacks)
	}
	ended := make(chan error, 1)
	go func() {
		flags := &toolkit.FlagConfig{WebConfigFile: &s.settings.ConfigFile}
		ended <- toolkit.Serve(netutil.LimitListener(s.listener, maxConnections), server, flags, slog.New(newServerLog(source.Log)))
	}()
	defer s.Close()
	select {
	case err := <-ended:
		return fmt.Errorf("serving on %s: %s", s.listener.Addr(), withoutSecrets(err.Error()))
	case <-ctx.Done():
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	if server.Shutdown(last) != nil {
		_ = server.Close() // the clients that are left are cut off
	}
	<-ended
	return nil
}
