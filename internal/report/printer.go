package report

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// Printer writes documents. If Out is a terminal, text is coloured, unless
// NO_COLOR is set, and prose is wrapped to its width.
type Printer struct {
	Out    io.Writer
	Format Format
	// All shows harmless and acknowledged findings, and folds nothing.
	All bool
}

// Print writes a document and returns its exit code, which is [Unknown] if it
// could not be written.
func (p Printer) Print(doc Document) (Code, error) {
	page := doc.page()
	output, err := render(page, p.Format, p.All, screenOf(p.Out))
	if err == nil {
		_, err = io.WriteString(p.Out, output)
	}
	if err != nil {
		return Unknown, fmt.Errorf("writing the result: %w", err)
	}
	return page.code, nil
}

func render(p page, format Format, all bool, s screen) (string, error) {
	switch cmp.Or(format, Text) {
	case Text:
		return renderText(p, all, s), nil
	case Markdown:
		return renderMarkdown(p, all), nil
	case Nagios:
		return renderNagios(p, all), nil
	case GitHub:
		return renderGitHub(p, all), nil
	case JUnit:
		return renderJUnit(p, all)
	case JSON:
		return renderJSON(p)
	case SQL:
		if p.script != nil {
			return p.script(), nil
		}
	}
	return "", fmt.Errorf("there is no format %q", format)
}

// screen is what the output can do. Its zero value is a file or a pipe.
type screen struct {
	color bool
	width int
}

func screenOf(out io.Writer) screen {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return screen{}
	}
	width, _, _ := term.GetSize(int(file.Fd())) // 0 if unknown, which wraps nothing
	return screen{color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", width: width}
}
