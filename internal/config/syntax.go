package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

const (
	maxDepth = 16
	// maxExpanded bounds the bytes of the file with its aliases written out.
	maxExpanded = 4 << 20
)

var (
	errDepth    = fmt.Errorf("nested more than %d deep", maxDepth)
	errExpanded = fmt.Errorf("aliases make the file larger than the limit of %d MiB", maxExpanded>>20)

	needsQuotes = regexp.MustCompile(`(?:: |- |[\[,])\s*([*@])`)
	pastedSpace = regexp.MustCompile(`(?m)^[ -]*(\w+:)?[\x{a0}\x{202f}]`)
	// quotation finds where a message of the library repeats more than a character of the file.
	quotation = regexp.MustCompile(" ?(?:'[^' ]{2,}'|\"[^\" ]{2,}\"|`[^`]{2,}`)")
)

// parse returns the file's one document, or nil if it is empty or at fault.
func (d document) parse(text string) *yaml.Node {
	if at := pastedSpace.FindStringIndex(text); at != nil {
		d.fail(d.line(1+strings.Count(text[:at[0]], "\n")), errors.New("a no-break space, as a web page leaves, stands where YAML needs a plain one"))
		return nil
	}
	limits := loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if depth > maxDepth {
			return errDepth
		}
		return nil
	}))
	parser, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(limits))
	var root *yaml.Node
	for err == nil {
		var doc yaml.Node
		if err = parser.Load(&doc); err != nil || len(doc.Content) == 0 || isNull(doc.Content[0]) {
			continue
		}
		if root != nil {
			d.fail(d.line(doc.Line), errors.New(`a second document starts here; remove the "---"`))
			return nil
		}
		root = doc.Content[0]
	}
	budget := maxExpanded
	if !errors.Is(err, io.EOF) {
		d.syntaxError(text, err)
	} else if root != nil {
		d.measure(root, 0, &budget)
	}
	if d.err != nil {
		return nil
	}
	return root
}

// measure follows aliases, so that nothing after it need fear a cycle or a bomb.
func (d document) measure(n *yaml.Node, depth int, budget *int) {
	const nodeCost = 8
	target := resolve(n)
	*budget -= nodeCost + len(target.Value)
	switch {
	case depth > maxDepth:
		d.fail(d.line(n.Line), errDepth)
	case *budget < 0:
		d.fail(d.line(n.Line), errExpanded)
	case target.Style&yaml.TaggedStyle != 0 && target.Tag != "!!str":
		d.fail(d.line(n.Line), errors.New("tags are not supported; put a value that starts with ! in quotes"))
	}
	for _, child := range target.Content {
		if d.err != nil {
			return
		}
		d.measure(child, depth+1, budget)
	}
}

func (d document) syntaxError(text string, err error) {
	loadErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.fail(d.path, errors.New(quotation.ReplaceAllString(err.Error(), "")))
		return
	}
	message := quotation.ReplaceAllString(loadErr.Message, "")
	line := loadErr.Mark.Line
	if start := loadErr.ContextMark.Line; start > 0 && start != line {
		message += fmt.Sprintf(" (%s from line %d)", loadErr.ContextMsg, start)
	}
	if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) {
		message += hint(lines[line-1])
	}
	d.fail(d.line(line), errors.New("not valid YAML: "+message))
}

func hint(line string) string {
	if m := needsQuotes.FindStringSubmatch(line); m != nil {
		example := `"*/5 * * * *" or "*_tmp"`
		if m[1] == "@" {
			example = `"@hourly"`
		}
		return fmt.Sprintf("; put a value that starts with %s in quotes, as in %s", m[1], example)
	}
	switch line = strings.TrimLeft(line, " "); {
	case strings.HasPrefix(line, "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "; remove the Markdown fence"
	}
	return ""
}
