package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// watcher is a running daemon with no notifier, whose log tells what it has done.
type watcher struct {
	cmd   *exec.Cmd
	ended chan struct{}

	mu    sync.Mutex
	lines []logLine
}

type logLine struct {
	Msg, Pair, Headline string
	text                string
}

// startWatcher runs watch with a state folder of its own.
func (l *lab) startWatcher(ctx context.Context, args ...string) (*watcher, error) {
	state := l.path(fmt.Sprint("state-", time.Now().UnixNano()))
	w := &watcher{ended: make(chan struct{})}
	w.cmd = exec.CommandContext(ctx, l.binary, append([]string{"watch", "--format", "json", "--state-dir", state}, args...)...)
	w.cmd.Env = []string{"HOME=" + l.path("home")}
	log, err := w.cmd.StderrPipe()
	if err == nil {
		err = w.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(w.ended)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			line := logLine{text: lines.Text()}
			_ = json.Unmarshal(lines.Bytes(), &line) // any other line is kept for its text
			w.mu.Lock()
			w.lines = append(w.lines, line)
			w.mu.Unlock()
		}
	}()
	return w, nil
}

// links counts the pairs, of one link each, that have logged such a message.
func (w *watcher) links(message, headline string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	pairs := map[string]bool{}
	for _, line := range w.lines {
		if strings.HasPrefix(line.Msg, message) && strings.Contains(line.Headline, headline) {
			pairs[line.Pair] = true
		}
	}
	return len(pairs)
}

func (w *watcher) hasLogged(links int, message, headline string) (bool, error) {
	select {
	case <-w.ended:
		return false, errors.New("watch has ended")
	default:
		return w.links(message, headline) >= links, nil
	}
}

func (w *watcher) lastLines() string {
	const most = 20
	var text strings.Builder
	for _, line := range w.lines[max(0, len(w.lines)-most):] {
		text.WriteString(line.text + "\n")
	}
	return text.String()
}

// stop returns the daemon's peak memory, in bytes.
func (w *watcher) stop() (int64, error) {
	_ = w.cmd.Process.Signal(syscall.SIGTERM) // Wait says if it has ended before
	<-w.ended
	if err := w.cmd.Wait(); err != nil {
		return 0, fmt.Errorf("watch: %w", err)
	}
	return peakOf(w.cmd.ProcessState), nil
}

// poll asks twenty times a second, for at most five minutes.
func poll(ctx context.Context, done func() (bool, error)) error {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return errors.New("the daemon has not done its part in five minutes")
}
