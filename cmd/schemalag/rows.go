package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/rows"
)

// rowsMode is a flag that works alone, as --rows, and with a value.
type rowsMode string

const (
	sampleRows rowsMode = "sample"
	allRows    rowsMode = "full"
)

// IsBool keeps kong from taking the next argument for the value.
func (*rowsMode) IsBool() bool { return true }

// Decode implements [kong.MapperValue].
func (m *rowsMode) Decode(ctx *kong.DecodeContext) error {
	if *m = sampleRows; ctx.Scan.Peek().Type == kong.FlagValueToken {
		*m = rowsMode(strings.ToLower(ctx.Scan.Pop().String()))
	}
	if *m != sampleRows && *m != allRows {
		return fmt.Errorf("%q is neither sample nor full", string(*m))
	}
	return nil
}

// rowsFlags say whether and how far rows are compared.
type rowsFlags struct {
	Rows       rowsMode `help:"Compare the tables' rows too: as many as the budget allows, or with --rows=full all."`
	RowsBudget string   `placeholder:"30s" help:"How long --rows may read each link's tables."`
}

// options returns what the flags ask for. done takes the progress bar away.
func (f rowsFlags) options(a *app, showKeys bool) (options rows.Options, done func(), err error) {
	options, done = rows.Options{Keys: showKeys}, func() {}
	switch {
	case f.Rows != sampleRows && f.RowsBudget != "":
		return options, done, errors.New("--rows-budget goes with --rows, and --rows=full has none")
	case f.RowsBudget != "":
		if options.Budget, err = config.ParseDuration(f.RowsBudget); err != nil || options.Budget == 0 {
			return options, done, fmt.Errorf("--rows-budget %q is not a duration such as 30s", f.RowsBudget)
		}
	case f.Rows == sampleRows:
		options.Budget = 30 * time.Second
	}
	if f.Rows == "" || !isTerminal(a.stderr) {
		return options, done, nil
	}
	bar := newBar(a.stderr, "comparing rows")
	options.Progress = func(compared, total int64) { moveBar(bar, compared, total) }
	return options, func() { _ = bar.Clear() }, nil
}
