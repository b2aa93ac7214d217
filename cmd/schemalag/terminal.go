package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/schemalag/schemalag/internal/ident"
)

func isTerminal(stream io.Writer) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// ask reports whether the answer is yes. None, or an interrupt, is a no.
func (a *app) ask(question string) bool {
	_, _ = fmt.Fprintf(a.stderr, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-a.ctx.Done():
		return false
	}
}

func newBar(out io.Writer, description string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(1, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(description),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionShowCount())
}

func moveBar(bar *progressbar.ProgressBar, done, total int64) {
	bar.ChangeMax64(total + 1) // the total is an estimate, and a full bar stays full
	_ = bar.Set64(done)
}

// backfillMeter shows a bar on a terminal, and elsewhere a line now and then.
type backfillMeter struct {
	*app
	bar  *progressbar.ProgressBar
	told time.Time
}

func (m *backfillMeter) show(table string, done, total int64) {
	switch {
	case isTerminal(m.stderr):
		if m.bar == nil {
			m.bar = newBar(m.stderr, "")
		}
		m.bar.Describe(ident.Printable(table))
		moveBar(m.bar, done, total)
	case m.told.IsZero():
		m.told = time.Now()
	case time.Since(m.told) > 5*time.Second:
		m.told = time.Now()
		_, _ = fmt.Fprintf(m.stderr, "%s: %d of about %d rows\n", ident.Printable(table), done, total)
	}
}

func (m *backfillMeter) end() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
	m.bar, m.told = nil, time.Time{}
}
