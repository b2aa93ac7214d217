package config

import (
	"go.yaml.in/yaml/v4"

	"github.com/schemalag/schemalag/internal/yamlfile"
)

const (
	maxDepth = 16
	// maxExpanded bounds the bytes of the file with its aliases written out.
	maxExpanded = 4 << 20
)

// parse returns the file's one document, or nil if it is empty or at fault.
func (d document) parse(text string) *yaml.Node {
	root, err := yamlfile.Parse(text, yamlfile.Limits{Depth: maxDepth, Bytes: maxExpanded})
	if err != nil {
		d.fail(d.line(err.Line), err)
	}
	return root
}
