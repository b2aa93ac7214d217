// Command soak runs the daemon on real servers under writes and DDL, while it
// breaks what the daemon depends on. It exits with 1 if the daemon has failed
// the run, and with 2 if the run could not be made. docs/soak.md is the manual.
//
// A fault is a function and a line in [faults]; a piece of DDL is a line in
// [harmful] or [harmless].
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	maxRounds = 50
	// roundLimit bounds a round of all faults, which takes a fifth of it.
	roundLimit = 20 * time.Minute
)

type options struct {
	rounds  int
	seed    uint64
	faults  []*fault
	binary  string
	major   int
	logs    string
	noMount bool
}

var errFailed = errors.New("the daemon has failed the run")

func main() {
	opts, err := parseFlags(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err = soak(ctx, opts, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		if errors.Is(err, errFailed) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

// parseFlags writes its error to stderr too, with the usage.
func parseFlags(args []string, stderr io.Writer) (options, error) {
	opts := options{faults: faults}
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	flags := flag.NewFlagSet("soak", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.IntVar(&opts.rounds, "rounds", 1, "how many `times` each fault strikes")
	flags.Uint64Var(&opts.seed, "seed", 1, "the `number` that picks the order, the DDL and the pauses")
	flags.Func("faults", "the `names` of faults, with commas between (default "+strings.Join(names, ",")+")", func(text string) error {
		opts.faults = nil
		for name := range strings.SplitSeq(text, ",") {
			i := slices.Index(names, name)
			if i < 0 {
				return fmt.Errorf("there is no fault %q", name)
			}
			if !slices.Contains(opts.faults, faults[i]) {
				opts.faults = append(opts.faults, faults[i])
			}
		}
		return nil
	})
	flags.StringVar(&opts.binary, "bin", "", "soak this `program`, and build none")
	flags.IntVar(&opts.major, "pg", 0, "PostgreSQL's major `version` (default the newest that is installed)")
	flags.StringVar(&opts.logs, "logs", "", "save the messages and the logs of the daemon and the servers in this `folder`")
	flags.BoolVar(&opts.noMount, "no-mount", false, "fill the disk by a limit on file size, even where a tmpfs could be mounted")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	var err error
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case opts.rounds < 1 || opts.rounds > maxRounds:
		err = fmt.Errorf("-rounds %d is not from 1 to %d", opts.rounds, maxRounds)
	default:
		return opts, nil
	}
	_, _ = fmt.Fprintln(stderr, err)
	flags.Usage()
	return opts, err
}
