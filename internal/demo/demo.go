// Package demo shows schemalag at work on a throw-away pair of real servers.
//
// Only Slack is a stand-in. Every step waits for what it claims, and fails if
// that does not happen.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/sandbox"
)

// patience is how long one step may take. It allows for a very busy machine.
const patience = 2 * time.Minute

// Options say how the demo runs.
type Options struct {
	// Out gets the narration. The demo ends if it cannot be written.
	Out io.Writer
	// Keep leaves the servers running if the demo succeeds.
	Keep bool
	// Program is how a shell starts schemalag, for the commands that Keep prints.
	Program string
}

// Run plays the demo, and returns what each step showed. It leaves nothing
// behind, but for the servers of [Options.Keep].
//
// It removes libpq's variables from the process's environment, since the driver
// takes from there whatever a DSN does not say.
func Run(ctx context.Context, opts Options) (report.Outcomes, error) {
	if _, err := sandbox.Find(0); err != nil {
		return report.Outcomes{}, err
	}
	interfering, err := isolate()
	if err != nil {
		return report.Outcomes{}, err
	}
	s := &story{narrator: &narrator{out: opts.Out}, keep: opts.Keep}
	result := report.Outcomes{Headline: "The drift was predicted, reproduced, repaired and verified"}
	result.Outcomes, err = s.play(ctx)
	err = errors.Join(err, s.daemon.stop())
	if err == nil && opts.Keep {
		result.Next = s.invite(opts.Program, interfering)
		if err = s.err; err == nil {
			return result, nil
		}
	}
	if stopErr := s.pair.stop(); ctx.Err() != nil {
		return result, errors.Join(errors.New("interrupted"), stopErr)
	} else if err != nil || stopErr != nil {
		return result, errors.Join(err, stopErr)
	}
	s.paragraph("Both servers are stopped, and their files removed. To play with them: schemalag demo --keep")
	return result, s.err
}

func (s *story) play(ctx context.Context) (outcomes []report.Outcome, err error) {
	for i, step := range steps {
		s.paragraph(fmt.Sprintf("%d. %s", i+1, step.title))
		stepCtx, cancel := context.WithTimeout(ctx, patience)
		shown, err := step.play(s, stepCtx)
		cancel()
		if err != nil {
			return nil, fmt.Errorf("the demo failed at step %d, %s: %w%s", i+1, step.name, err, s.daemon.lastWords())
		}
		if s.err != nil {
			return nil, s.err
		}
		outcomes = append(outcomes, report.Outcome{Name: step.name, OK: true, Message: shown})
	}
	return outcomes, nil
}

// isolate unsets libpq's variables. It returns their names, and those of
// schemalag's own that would lead a command away from the demo's servers.
func isolate() (names []string, err error) {
	for _, variable := range os.Environ() {
		switch name, _, _ := strings.Cut(variable, "="); {
		case libpqVariable.MatchString(name):
			names, err = append(names, name), errors.Join(err, os.Unsetenv(name))
		case ownVariable.MatchString(name):
			names = append(names, name)
		}
	}
	return names, err
}
