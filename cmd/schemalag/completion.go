package main

import (
	"embed"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/registry"
)

// completeWord is the first argument with which the shells' scripts call back.
// COMP_LINE alone is not enough: a check that inherited it would exit with 0.
const completeWord = "__complete"

//go:embed completion
var completionScripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of bash, zsh and fish."`
}

func (c *completionCmd) Help() string {
	return `The packages install these already. Otherwise, put one line into the shell's start-up file:

  source <(schemalag completion bash)
  source <(schemalag completion zsh)      # after compinit
  schemalag completion fish | source`
}

func (c *completionCmd) Run(a *app) error {
	script, err := completionScripts.ReadFile("completion/" + c.Shell)
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(script)
	return err
}

// complete prints the words that could end $COMP_LINE. It reaches no server, and
// leaves files to the shell. The parser is of no use for parsing afterwards.
func complete(parser *kong.Kong) error {
	words := choices()
	err := kong.Visit(parser.Model, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok && value.Enum == "" {
			value.Enum = strings.Join(words[value.Name], ",")
		}
		return next(nil)
	})
	if err == nil {
		kongplete.Complete(parser)
	}
	return err
}

// choices has the usual values of the flags and arguments that take more
// spellings than kong's enum would, by name.
func choices() map[string][]string {
	words := map[string][]string{
		"format":         {"text", "json", "markdown", "nagios", "github", "junit", "sql"},
		"log-level":      {"debug", "info", "warn", "error"},
		"rows-triggered": {"on", "off"},
		"side":           {"publisher", "subscriber"},
		"signatures":     {"on", "off"},
		"stream":         {"auto", "on", "off"},
		"transactions":   {"tool", "statement", "file", "single"},
	}
	for _, rule := range diff.Rules() {
		words["rule"] = append(words["rule"], string(rule.Name))
	}
	for _, mode := range registry.Modes {
		words["mode"] = append(words["mode"], string(mode))
	}
	return words
}
