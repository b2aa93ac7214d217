package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/sandbox"
	"github.com/schemalag/schemalag/internal/slackmock"
)

// daemon is what the watch command runs, with its default settings, a Slack
// and a state of its own. Its zero value is stopped.
type daemon struct {
	config *config.Config
	slack  *slackmock.Server
	// cell holds state and log in a folder that goes even if we are killed.
	cell   *sandbox.Cell
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set before done is closed
}

// start returns once the daemon has judged the link and reads its stream.
func (d *daemon) start(ctx context.Context, p pair) (err error) {
	if d.cell, err = sandbox.NewCell(); err != nil {
		return err
	}
	if d.slack, err = slackmock.Start(); err != nil {
		return err
	}
	env := map[string]string{"SCHEMALAG_SLACK_WEBHOOK": d.slack.WebhookURL()}
	d.config, err = config.Load("", func(name string) string { return env[name] }, config.Overrides{
		Publisher: p.pub.DSN(shop, monitorRole), Subscriber: p.sub.DSN(shop, monitorRole), StateDir: stateBeside(d.cell.LogPath()),
	})
	if err != nil {
		return err
	}
	log, err := os.Create(d.cell.LogPath())
	if err != nil {
		return err
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	d.cancel, d.done = cancel, make(chan struct{})
	go func() {
		defer close(d.done)
		defer log.Close()
		d.err = monitor.Watch(life, d.config, nil, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	}()
	return poll(ctx, "the daemon's stream", func() (bool, error) {
		select {
		case <-d.done:
			return false, errors.New("the daemon has ended")
		default:
		}
		streams, err := p.pub.value(ctx, "SELECT pid FROM pg_catalog.pg_stat_replication WHERE state <> 'startup' AND usename = '"+monitorRole+"'")
		return streams != "", err
	})
}

// stateBeside names a state folder in a sandbox, where its server cannot write.
func stateBeside(logPath string) string { return filepath.Join(filepath.Dir(logPath), "state") }

// message returns Slack's next message, which must have all these words.
func (d *daemon) message(ctx context.Context, words ...string) (slackmock.Post, error) {
	post, err := d.slack.Next(ctx)
	for _, word := range words {
		if err == nil && !strings.Contains(post.Text, word) {
			err = fmt.Errorf("the Slack message lacks %q:\n%s", word, post.Text)
		}
	}
	return post, err
}

// lastWords returns the daemon's warnings, as the end of an error message.
func (d *daemon) lastWords() string {
	if d.cell == nil {
		return ""
	}
	log, _ := os.ReadFile(d.cell.LogPath()) // There may be none yet.
	if len(log) == 0 {
		return ""
	}
	return "\nThe daemon logged:\n" + strings.TrimSpace(string(log))
}

func (d *daemon) stop() error {
	if d.cancel != nil {
		d.cancel()
		<-d.done
	}
	if d.slack != nil {
		d.slack.Close()
	}
	if d.cell != nil {
		return errors.Join(d.err, d.cell.Remove())
	}
	return nil
}
