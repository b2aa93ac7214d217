package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync"
	"time"
)

// daemonLog takes a daemon's JSON log, and can be read meanwhile.
type daemonLog struct {
	mu      sync.Mutex
	partial []byte
	lines   []logLine
}

type logLine struct {
	Time                time.Time
	Msg, Pair, Headline string
	Took                time.Duration
	text                string
}

func (d *daemonLog) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.partial = append(d.partial, data...)
	for {
		text, rest, whole := bytes.Cut(d.partial, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		line := logLine{text: string(text)}
		_ = json.Unmarshal(text, &line) // any other line is kept for its text
		d.lines, d.partial = append(d.lines, line), rest
	}
}

// logged returns the lines whose message begins so.
func (d *daemonLog) logged(message string) (lines []logLine) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, line := range d.lines {
		if strings.HasPrefix(line.Msg, message) {
			lines = append(lines, line)
		}
	}
	return lines
}

// links counts the pairs, of one link each, that have logged such a message.
func (d *daemonLog) links(message, headline string) int {
	pairs := map[string]bool{}
	for _, line := range d.logged(message) {
		if strings.Contains(line.Headline, headline) {
			pairs[line.Pair] = true
		}
	}
	return len(pairs)
}

func (d *daemonLog) lastLines() string {
	const most = 40
	var text strings.Builder
	lines := d.logged("")
	for _, line := range lines[max(0, len(lines)-most):] {
		text.WriteString(line.text + "\n")
	}
	return text.String()
}
