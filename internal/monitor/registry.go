package monitor

import (
	"context"
	"slices"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/registry"
)

// shelf is a pair's registry as it was last read.
type shelf struct {
	// registry is nil until it is read, and err then says why if that has failed.
	registry *registry.Registry
	err      error
	watchedFiles[registry.Stamp]
}

func (s *shelf) load(dir string) {
	s.read = registry.StampOf(dir)
	if s.registry, s.err = registry.Load(dir); s.err != nil {
		s.registry = nil
	}
}

// refresh reads the folder again if it has changed, and reports whether it did.
func (s *shelf) refresh(dir string) bool {
	if dir == "" || !s.changed(func() registry.Stamp { return registry.StampOf(dir) }) {
		return false
	}
	s.load(dir)
	return true
}

// strays returns the links' findings about the pair's registry, if it has one.
// ok is false if the publisher has failed.
func (c *checker) strays(ctx context.Context, links []Link) (findings []diff.Finding, ok bool) {
	if c.pair.Registry == "" || len(links) == 0 {
		return nil, true
	}
	if c.shelf.registry == nil && c.shelf.err == nil {
		c.shelf.load(c.pair.Registry)
	}
	if c.shelf.err != nil {
		for _, link := range links {
			findings = append(findings, link.UnreadableRegistry(c.shelf.err.Error()))
		}
		return findings, true
	}
	if c.pub.err = c.pub.complete(ctx); c.pub.err != nil {
		return nil, false
	}
	for _, link := range links {
		findings = append(findings, slices.DeleteFunc(c.shelf.registry.Strays(link.Link, c.pair.Filter), func(f diff.Finding) bool {
			return f.Impact == diff.Open && slices.ContainsFunc(link.Findings, func(own diff.Finding) bool { return own.ID == f.ID })
		})...)
	}
	return findings, true
}

// meetsRegistry reports whether the outcome is the first that rests on this registry.
func (l *loop) meetsRegistry() bool {
	return l.shelf.registry != nil && len(l.outcome.Links) > 0 && !l.dirty && l.memory.Registry != l.pair.Registry
}
