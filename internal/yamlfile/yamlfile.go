// Package yamlfile reads the one YAML document of a file as nodes, which keep
// their lines, within limits that make the nodes safe to walk.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// Limits bound a document with its aliases written out.
type Limits struct {
	Depth int
	Bytes int
}

// Error is a fault of the file. It quotes no more than a character of it.
type Error struct {
	// Line is 0 if it is not known.
	Line    int
	Message string
}

func (e *Error) Error() string { return e.Message }

var (
	needsQuotes = regexp.MustCompile(`(?:: |- |[\[,])\s*([*@])`)
	pastedSpace = regexp.MustCompile(`(?m)^[ -]*(\w+:)?[\x{a0}\x{202f}]`)
	// quotation finds where a message of the library repeats more than a character of the file.
	quotation = regexp.MustCompile(" ?(?:'[^' ]{2,}'|\"[^\" ]{2,}\"|`[^`]{2,}`)")
)

// Parse returns the text's one document, or nil if it is empty.
func Parse(text string, limits Limits) (*yaml.Node, *Error) {
	if at := pastedSpace.FindStringIndex(text); at != nil {
		return nil, &Error{1 + strings.Count(text[:at[0]], "\n"), "a no-break space, as a web page leaves, stands where YAML needs a plain one"}
	}
	depth := loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if depth > limits.Depth {
			return limits.tooDeep(0)
		}
		return nil
	}))
	parser, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(depth))
	var root *yaml.Node
	for err == nil {
		var doc yaml.Node
		if err = parser.Load(&doc); err != nil || len(doc.Content) == 0 || IsNull(doc.Content[0]) {
			continue
		}
		if root != nil {
			return nil, &Error{doc.Line, `a second document starts here; remove the "---"`}
		}
		root = doc.Content[0]
	}
	if !errors.Is(err, io.EOF) {
		return nil, syntaxError(text, err)
	}
	if root != nil {
		if err := limits.measure(root, 0, new(limits.Bytes)); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (l Limits) tooDeep(line int) *Error {
	return &Error{line, fmt.Sprintf("nested more than %d deep", l.Depth)}
}

// measure follows aliases, so that nothing after it need fear a cycle or a bomb.
func (l Limits) measure(n *yaml.Node, depth int, budget *int) *Error {
	const nodeCost = 8
	target := Resolve(n)
	*budget -= nodeCost + len(target.Value)
	switch {
	case depth > l.Depth:
		return l.tooDeep(n.Line)
	case *budget < 0:
		return &Error{n.Line, fmt.Sprintf("aliases make the file larger than the limit of %d MiB", l.Bytes>>20)}
	case target.Style&yaml.TaggedStyle != 0 && target.Tag != "!!str":
		return &Error{n.Line, "tags are not supported; put a value that starts with ! in quotes"}
	}
	for _, child := range target.Content {
		if err := l.measure(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

func syntaxError(text string, err error) *Error {
	loadErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{0, quotation.ReplaceAllString(err.Error(), "")}
	}
	message := quotation.ReplaceAllString(loadErr.Message, "")
	line := loadErr.Mark.Line
	if start := loadErr.ContextMark.Line; start > 0 && start != line {
		message += fmt.Sprintf(" (%s from line %d)", loadErr.ContextMsg, start)
	}
	if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) {
		message += hint(lines[line-1])
	}
	return &Error{line, "not valid YAML: " + message}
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

// Entries returns the keys and values that a mapping has itself, with aliases resolved.
func Entries(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for entry := range slices.Chunk(mapping.Content, 2) {
			if !yield(Resolve(entry[0]), Resolve(entry[1])) {
				return
			}
		}
	}
}

// Resolve returns what an alias stands for, and any other node itself.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether a value is null or left out.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
