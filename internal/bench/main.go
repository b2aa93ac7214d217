// Command bench measures schemalag on real servers, beside the tools that one
// would use without it. It exits with 1 if a target is missed, and with 2 if
// something could not be measured. docs/performance.md has the method.
//
// A benchmark is a file with one function, and a line in [benchmarks].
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
	"strconv"
	"strings"
	"syscall"
)

// benchmark has one of two functions: onPair runs for each size of schema, and
// must leave both sides alike; alone runs once.
type benchmark struct {
	name   string
	onPair func(context.Context, *lab, *pair) error
	alone  func(context.Context, *lab) error
}

var benchmarks = []benchmark{
	{name: "check", onPair: benchCheck},
	{name: "recheck", onPair: benchRecheck},
	{name: "alert", onPair: benchAlert},
	{name: "cost", onPair: benchCost},
	{name: "stream", alone: benchStream},
	{name: "rows", alone: benchRows},
	{name: "fleet", alone: benchFleet},
	{name: "pgbench", alone: benchPgbench},
}

type options struct {
	sizes  []int
	runs   int
	chosen []benchmark
	binary string
	keep   bool
}

var errMissed = errors.New("a target was missed")

func main() {
	opts, err := parseFlags(os.Args[1:], os.Stderr)
	if err != nil {
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, opts, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		if errors.Is(err, errMissed) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

// parseFlags writes its error to stderr too, with the usage.
func parseFlags(args []string, stderr io.Writer) (options, error) {
	opts := options{sizes: []int{1_000, 10_000}, runs: 5, chosen: benchmarks}
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Func("tables", "the `sizes` of schema, with commas between (default 1000,10000)", func(text string) error {
		opts.sizes = nil
		for part := range strings.SplitSeq(text, ",") {
			size, err := within(part, 2, 100_000)
			if err != nil {
				return err
			}
			opts.sizes = append(opts.sizes, size)
		}
		return nil
	})
	flags.Func("runs", "the `number` of times that each is measured (default 5)", func(text string) (err error) {
		opts.runs, err = within(text, 1, 100)
		return err
	})
	flags.Func("only", "the `names` of benchmarks, with commas between (default "+strings.Join(names, ",")+")", func(text string) error {
		opts.chosen = nil
		for name := range strings.SplitSeq(text, ",") {
			i := slices.Index(names, name)
			if i < 0 {
				return fmt.Errorf("there is no benchmark %q", name)
			}
			opts.chosen = append(opts.chosen, benchmarks[i])
		}
		return nil
	})
	flags.StringVar(&opts.binary, "bin", "", "measure this `program`, and build none")
	flags.BoolVar(&opts.keep, "keep", false, "leave the servers running, to profile against")
	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
		_, _ = fmt.Fprintln(stderr, err)
		flags.Usage()
	}
	return opts, err
}

func within(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%q is not a number from %d to %d", text, least, most)
	}
	return n, nil
}

func run(ctx context.Context, opts options, stdout, stderr io.Writer) (err error) {
	l, err := newLab(ctx, opts, stdout, stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	if slices.ContainsFunc(opts.chosen, func(b benchmark) bool { return b.onPair != nil }) {
		for _, size := range opts.sizes {
			if err := runOnPair(ctx, l, size); err != nil {
				return fmt.Errorf("at %d tables: %w", size, err)
			}
		}
	}
	for _, b := range opts.chosen {
		if b.alone == nil {
			continue
		}
		if err := b.alone(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return l.verdict()
}

func runOnPair(ctx context.Context, l *lab, size int) (err error) {
	l.progress("making %d tables on each side", size)
	p, err := newPair(ctx, size, l.keep)
	if err != nil {
		return err
	}
	if l.keep {
		l.progress("export %s\nto stop them: %s; %s", "'"+strings.Join(p.variables(), "' '")+"'", p.sub.StopCommand(), p.pub.StopCommand())
	} else {
		defer func() { err = errors.Join(err, p.stop()) }()
	}
	for _, b := range l.chosen {
		if b.onPair == nil {
			continue
		}
		if err := b.onPair(ctx, l, p); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return nil
}
