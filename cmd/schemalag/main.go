// Command schemalag finds schema drift between the two ends of PostgreSQL
// logical replication, and says what PostgreSQL will do about it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/schemalag/schemalag/internal/report"
)

const description = `Finds schema drift between a PostgreSQL publisher and its subscribers, says what PostgreSQL will do about it, and in which order to repair it.

Exit codes: 0 all is well, 1 trouble is predicted, 2 trouble is reproduced, 3 it could not tell.`

// cli is the whole command line.
type cli struct {
	globals

	Check      checkCmd      `cmd:"" help:"Judge every link now."`
	Watch      watchCmd      `cmd:"" help:"Run as a daemon, and alert when the schemas drift."`
	Backlog    backlogCmd    `cmd:"" help:"Show what a subscription has waiting, and which transaction stops it."`
	Repair     repairCmd     `cmd:"" help:"Print the repair in its safe order, or with --apply carry it out."`
	Verify     verifyCmd     `cmd:"" help:"Prove that the write which failed, or one like it, has crossed."`
	Incidents  incidentsCmd  `cmd:"" help:"List incidents, show their records, contain or close them."`
	Preflight  preflightCmd  `cmd:"" help:"Judge a migration on a twin before it runs, and say which side goes first."`
	Snapshot   snapshotCmd   `cmd:"" help:"Save the catalogs under a label or in a file, as before DDL."`
	Diff       diffCmd       `cmd:"" help:"Compare any two of: live, a label, a file."`
	History    historyCmd    `cmd:"" help:"Show what changed when."`
	Registries registryCmd   `cmd:"" name:"registry" help:"Keep the versions of published tables as files, and refuse breaking ones."`
	Contracts  contractCmd   `cmd:"" name:"contract" help:"Write, check and compare promises about what columns mean."`
	Ack        ackCmd        `cmd:"" help:"Accept findings, with a reason and an expiry; or list what is accepted."`
	Explain    explainCmd    `cmd:"" help:"Show a rule's page, or list the rules."`
	Init       initCmd       `cmd:"" help:"Write a config file."`
	Doctor     doctorCmd     `cmd:"" help:"Check rights and settings, and print the missing GRANTs."`
	State      stateCmd      `cmd:"" help:"Show the state, or move it between a folder and PostgreSQL."`
	Notify     notifyCmd     `cmd:"" help:"Try the notifiers."`
	Demo       demoCmd       `cmd:"" help:"Start a throw-away pair, break it, and show the whole cycle."`
	Completion completionCmd `cmd:"" help:"Print the script that completes these commands in bash, zsh or fish."`
	Man        manCmd        `cmd:"" help:"Print the man page."`

	Version kong.VersionFlag `help:"Print the version."`
}

// app is what a command works with.
type app struct {
	*globals
	ctx            context.Context
	stdout, stderr io.Writer
	code           report.Code
	systemd        systemd
}

// print writes a command's result, which decides the exit code.
func (a *app) print(doc report.Document, all bool) error {
	var err error
	a.code, err = report.Printer{Out: a.stdout, Format: a.Format, All: all}.Print(doc)
	return err
}

// hinted is an error that knows what to try next.
type hinted struct {
	error
	hint string
}

func (h hinted) Unwrap() error { return h.error }

var errInterrupted = errors.New("interrupted")

func main() { os.Exit(exitCode()) }

func exitCode() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	return int(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// finished is how kong ends the program, after --help or --version.
type finished struct{}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (code report.Code) {
	var root cli
	a := &app{globals: &root.globals, ctx: ctx, stdout: stdout, stderr: stderr, systemd: takeSystemd()}
	defer func() {
		// Go's own exit code for a panic is 2, which would read as reproduced trouble.
		if r := recover(); r != nil && r != (finished{}) {
			code = a.fail(args, fmt.Errorf("internal error: %v", r))
			_, _ = stderr.Write(debug.Stack())
		}
	}()
	parser := kong.Must(&root, kong.Name("schemalag"), kong.Description(description), kong.Writers(stdout, stderr),
		kong.Vars{"version": version()}, kong.Exit(func(int) { panic(finished{}) }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 120}))
	if len(args) == 0 {
		if usage, err := kong.Trace(parser, nil); err == nil {
			parser.Stdout = stderr
			_ = usage.PrintUsage(false)
		}
		return report.Unknown
	}
	if args[0] == completeWord {
		// kong ends the program once there is an answer.
		return a.fail(args, cmp.Or(complete(parser), errors.New("COMP_LINE is not set")))
	}
	if args[0] == "help" {
		args = slices.Concat(args[1:], []string{"--help"})
	}
	command, err := parser.Parse(args)
	if err != nil {
		return a.fail(args, hinted{err, helpHint(err)})
	}
	if a.Format == report.SQL && command.Command() != "repair" {
		return a.fail(args, errors.New("only repair has --format sql"))
	}
	if err := command.Run(a); err != nil {
		return a.fail(args, a.pointToConfig(err))
	}
	return a.code
}

// helpHint names the --help of the command that a bad command line got as far as.
func helpHint(err error) string {
	if bad, ok := errors.AsType[*kong.ParseError](err); ok && bad.Context != nil && bad.Context.Selected() != nil {
		return bad.Context.Selected().FullPath() + " --help says what it takes."
	}
	return "schemalag --help lists the commands and flags."
}

// secrets finds what could be a password or a webhook in an argument that an
// error quotes.
var secrets = regexp.MustCompile(`(?is)(postgres(?:ql)?://|https?://|password\s*=\s*|xox[a-z]-).*`)

// fail reports an error: to a program as a document, and to a person on stderr.
func (a *app) fail(args []string, err error) report.Code {
	failure, text := report.Failure{Err: err}, err.Error()
	if h, ok := errors.AsType[hinted](err); ok {
		failure.Hint = h.hint
	}
	printer := report.Printer{Out: a.stderr}
	for i, arg := range args {
		if secret := secrets.FindStringSubmatch(arg); secret != nil {
			quoted := strconv.Quote(secret[0])
			for _, form := range []string{secret[0], quoted[1 : len(quoted)-1]} {
				text = strings.ReplaceAll(text, form, secret[1]+"…")
			}
		}
		// The flags may not have been parsed.
		if format, ok := strings.CutPrefix(arg, "--format="); ok {
			_ = printer.Format.UnmarshalText([]byte(format))
		} else if i > 0 && args[i-1] == "--format" {
			_ = printer.Format.UnmarshalText([]byte(arg))
		}
	}
	if failure.Err = errors.New(text); printer.Format == report.SQL {
		printer.Format = report.Text
	} else if printer.Format != "" && printer.Format != report.Text {
		printer.Out = a.stdout
	}
	_, _ = printer.Print(failure)
	return report.Unknown
}

// release is set by scripts/dist.sh. Without it, Go knows the version of the module.
var release string

func version() string {
	if release != "" {
		return "schemalag " + release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return "schemalag " + info.Main.Version
	}
	return "schemalag"
}
