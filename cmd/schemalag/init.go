package main

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/report"
)

// defaultConfig is the file that init writes. No command reads it unasked.
const defaultConfig = "schemalag.yaml"

type initCmd struct {
	File  string `arg:"" optional:"" help:"The file to write (default: that of --config, or schemalag.yaml)."`
	Name  string `placeholder:"main" help:"The link's name."`
	Force bool   `help:"Replace the file if it exists."`
}

func (c *initCmd) Run(a *app) error {
	path := cmp.Or(c.File, a.Config, defaultConfig)
	if a.Subscription != "" || len(a.Publication)+len(a.Include)+len(a.Exclude) > 0 {
		return hinted{
			errors.New("init writes only the two databases"),
			"Leave out --subscription, --publication, --include and --exclude, and add them to the file afterwards.",
		}
	}
	a.Config = "" // it is the file to write, and none to read
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	if len(cfg.Pairs) == 0 {
		return hinted{errors.New("no database was given to write into the file"), "Pass --publisher DSN and --subscriber DSN. Passwords are left out of the file."}
	}
	text, err := config.Starter(c.Name, cfg.Pairs[0].Publisher, cfg.Pairs[0].Subscriber)
	if err != nil {
		return err
	}
	if err := writeFile(path, []byte(text), c.Force); err != nil {
		return err
	}
	flag := " --config " + shellWord(path)
	return a.print(report.Outcomes{
		Headline: "Wrote " + path,
		Next:     []string{"schemalag doctor" + flag, "schemalag check" + flag, "schemalag watch" + flag},
	}, false)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord quotes text for a command that someone will paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
