package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/sandbox"
	"github.com/schemalag/schemalag/internal/slackmock"
)

// lab is the daemon and all that it talks to.
type lab struct {
	// cell is a folder that goes even if the run is killed.
	cell    *sandbox.Cell
	cluster *cluster
	writer  *writer
	slack   *slackmock.Server
	daemon  *daemon
	// The daemon reaches everything through these.
	proxies map[side][]*proxy
	toSlack *proxy

	// current is the episode under way.
	current    *episode
	transcript transcript
	closers    []func() error
}

// open sets all up but does not start the daemon. Whether or not it fails, the lab has to be closed.
func (l *lab) open(ctx context.Context, opts options, tables []string) (err error) {
	if l.cell, err = sandbox.NewCell(); err != nil {
		return err
	}
	l.closers = append(l.closers, l.cell.Remove)
	for _, dir := range []string{"", "disk", "host1", "host2", "subscriber"} {
		if err := os.Mkdir(l.path(dir), 0o700); err != nil {
			return err
		}
	}
	l.daemon = &daemon{binary: opts.binary, args: []string{"watch", "--format", "json", "--listen", "127.0.0.1:0", "--state-dir", l.path("disk/state")}}
	if l.daemon.machine, err = newMachine(l.path("disk"), opts.noMount); err != nil {
		return err
	}
	l.cluster = &cluster{}
	l.closers = append(l.closers, l.daemon.machine.close, l.cluster.stop)
	start := func(ctx context.Context) error { return l.cluster.start(ctx, opts.major, tables) }
	if err := inTurn(ctx, l.build, start, l.wireServers, l.wireSlack); err != nil {
		return err
	}
	l.writer = newWriter(l.cluster)
	return nil
}

// path names a scratch file, in a folder that is closed to other users.
func (l *lab) path(name string) string {
	return filepath.Join(filepath.Dir(l.cell.LogPath()), "soak", name)
}

func (l *lab) build(ctx context.Context) error {
	if l.daemon.binary != "" {
		_, err := exec.LookPath(l.daemon.binary)
		return err
	}
	l.daemon.binary = l.path("schemalag")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", l.daemon.binary, "github.com/schemalag/schemalag/cmd/schemalag")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build schemalag: %w\n%s", err, out)
	}
	return nil
}

func (l *lab) wireServers(ctx context.Context) error {
	l.proxies = map[side][]*proxy{}
	for _, end := range []struct {
		dir    string
		side   side
		server *sandbox.Server
	}{{"host1", publisher, l.cluster.hosts[0]}, {"host2", publisher, l.cluster.hosts[1]}, {"subscriber", subscriber, l.cluster.sub}} {
		p, err := newProxy(ctx, "unix", filepath.Join(l.path(end.dir), filepath.Base(end.server.Socket())), end.server.Socket())
		if err != nil {
			return err
		}
		l.proxies[end.side], l.closers = append(l.proxies[end.side], p), append(l.closers, p.close)
	}
	l.daemon.env = append(l.daemon.env, "HOME="+l.path(""),
		"SCHEMALAG_PUBLISHER="+primaryDSN(role, l.path("host1"), l.path("host2")),
		"SCHEMALAG_SUBSCRIBER="+primaryDSN(role, l.path("subscriber")))
	return nil
}

func (l *lab) wireSlack(ctx context.Context) (err error) {
	if l.slack, err = slackmock.Start(); err != nil {
		return err
	}
	l.closers = append(l.closers, func() error { l.slack.Close(); return nil })
	webhook, err := url.Parse(l.slack.WebhookURL())
	if err != nil {
		return err
	}
	if l.toSlack, err = newProxy(ctx, "tcp", "127.0.0.1:0", webhook.Host); err != nil {
		return err
	}
	l.closers = append(l.closers, l.toSlack.close)
	webhook.Host = l.toSlack.listener.Addr().String()
	l.daemon.env = append(l.daemon.env, "SCHEMALAG_SLACK_WEBHOOK="+webhook.String())
	return nil
}

// heard returns all messages so far. It puts the new ones down to the current episode.
func (l *lab) heard() transcript {
	for _, post := range l.slack.Posts()[len(l.transcript):] {
		m := readMessage(post)
		m.episode = l.current
		l.transcript = append(l.transcript, m)
	}
	return l.transcript
}

// saveLogs writes what it takes to trace a failure.
func (l *lab) saveLogs(dir string) error {
	var messages strings.Builder
	posts := l.slack.Posts()
	for i, m := range l.heard()[:len(posts)] {
		fmt.Fprintf(&messages, "--- message %d, in %v\n%s\n\n", i+1, m.episode, posts[i].Text)
	}
	files := map[string][]byte{"daemon.log": l.daemon.log.whole(), "slack.txt": []byte(messages.String())}
	err := os.MkdirAll(dir, 0o755)
	for i, name := range []string{"host1.log", "host2.log", "subscriber.log"} {
		text, readErr := os.ReadFile(l.cluster.servers()[i].LogPath())
		files[name], err = text, errors.Join(err, readErr)
	}
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	return err
}

func (l *lab) close() (err error) {
	if l.daemon != nil {
		l.daemon.kill()
	}
	for _, closer := range slices.Backward(l.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
