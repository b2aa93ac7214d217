package main

import (
	_ "embed"
	"fmt"
	"strings"
	"text/template"
	"unicode"

	"github.com/alecthomas/kong"
)

//go:embed man.roff
var manTemplate string

type manCmd struct{}

func (c *manCmd) Help() string {
	return `The packages install it already. Otherwise:

  schemalag man | man -l -`
}

// Run fills the page in from the model that also parses the command line.
func (c *manCmd) Run(a *app, command *kong.Context) error {
	page, err := template.New("man").Funcs(template.FuncMap{"text": roffText, "prose": roffProse, "usage": usageOf}).Parse(manTemplate)
	if err != nil {
		return err
	}
	return page.Execute(a.stdout, struct {
		Version  string
		Root     *kong.Node
		Commands []*kong.Node
	}{version(), command.Model.Node, command.Model.Leaves(true)})
}

func usageOf(command *kong.Node) string {
	words := []string{command.FullPath()}
	for _, argument := range command.Positional {
		words = append(words, argument.Summary())
	}
	return strings.Join(words, " ")
}

// roffText escapes what roff would obey, or would print as another character than one can paste.
func roffText(text string) string {
	var out strings.Builder
	for i, r := range text {
		switch {
		case r == '-':
			out.WriteString(`\-`)
		case r == '.' && i == 0:
			out.WriteString(`\&.`)
		case r > unicode.MaxASCII:
			fmt.Fprintf(&out, `\[u%04X]`, r)
		case strings.ContainsRune("\\'\"`^~", r):
			fmt.Fprintf(&out, `\N'%d'`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// roffProse sets a help text as --help does: in paragraphs, of which indented ones keep their lines.
func roffProse(text string) string {
	var paragraphs []string
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		lines := strings.Split(paragraph, "\n")
		for i, line := range lines {
			lines[i] = roffText(line)
		}
		if paragraph = strings.Join(lines, "\n"); strings.HasPrefix(paragraph, " ") {
			paragraph = ".nf\n" + paragraph + "\n.fi"
		}
		paragraphs = append(paragraphs, paragraph)
	}
	return strings.Join(paragraphs, "\n.PP\n")
}
