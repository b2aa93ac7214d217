package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	sd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/schemalag/schemalag/internal/monitor"
)

const (
	// statusEvery is how often systemd hears from the daemon, unless its watchdog needs more.
	statusEvery = 5 * time.Second
	// notifyTimeout ends the wait for a socket whose queue is full.
	notifyTimeout = 5 * time.Second
)

// systemd is the service manager that started this process. With the zero value, none did.
type systemd struct {
	socket string
	// watchdog is how long it waits for a sign of life, or 0 for ever.
	watchdog    time.Duration
	badWatchdog error
}

// takeSystemd reads systemd's variables and unsets them, so that no child process can speak for this one.
func takeSystemd() systemd {
	s := systemd{socket: os.Getenv("NOTIFY_SOCKET")}
	_ = os.Unsetenv("NOTIFY_SOCKET") // it fails only for a bad name
	s.watchdog, s.badWatchdog = sd.SdWatchdogEnabled(true)
	return s
}

// supervise is a [monitor.Service] that reports to systemd. It feeds the watchdog
// only while every pair's loop turns. A server that is down does not stop a loop.
func (s systemd) supervise(ctx context.Context, d monitor.Daemon) error {
	if s.socket == "" {
		return nil
	}
	if s.badWatchdog != nil {
		return fmt.Errorf("systemd's watchdog: %w", s.badWatchdog)
	}
	every := statusEvery
	if s.watchdog > 0 {
		every = min(every, s.watchdog/3)
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	var ready, failing, stalling bool
	for {
		stalled := d.Board.Stalled(time.Now())
		if len(stalled) > 0 && !stalling {
			d.Log.Error("pairs are no longer checked, so systemd's watchdog is not fed", "pairs", stalled)
		}
		state := "STATUS=" + statusLine(d, stalled)
		if len(stalled) == 0 && s.watchdog > 0 {
			state += "\n" + sd.SdNotifyWatchdog
		}
		if !ready {
			state += "\n" + sd.SdNotifyReady
		}
		err := s.notify(state)
		if err != nil && !failing {
			d.Log.Warn("systemd could not be notified; trying again", "error", err)
		}
		ready, failing, stalling = ready || err == nil, err != nil, len(stalled) > 0
		select {
		case <-ticker.C:
		case <-ctx.Done():
			_ = s.notify("STATUS=Stopping\n" + sd.SdNotifyStopping) // it sees the exit anyway
			return nil
		}
	}
}

// statusLine is what systemctl status shows. It tells whether the daemon works, and not what it has found.
func statusLine(d monitor.Daemon, stalled []string) string {
	if len(stalled) > 0 {
		return fmt.Sprintf("Stalled pairs: %d, such as %q", len(stalled), stalled[0])
	}
	pairs, unread := d.Board.Pairs(), 0
	for _, pair := range pairs {
		if pair.CheckedAt.IsZero() {
			unread++
		}
	}
	line := fmt.Sprintf("Watching %d of %d configured pairs", len(pairs), len(d.Config().Pairs))
	if unread > 0 {
		line += fmt.Sprintf("; %d not read yet", unread)
	}
	return line
}

// notify stands in for [sd.SdNotify], which needs the variable to stay set.
func (s systemd) notify(state string) error {
	conn, err := net.Dial("unixgram", s.socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetWriteDeadline(time.Now().Add(notifyTimeout)); err != nil {
		return err
	}
	_, err = conn.Write([]byte(state))
	return err
}
