package diff

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/schemalag/schemalag/catalog"
)

// Seal returns a text that changes with anything in the subscriber's catalog
// that decides whether those tables accept a change.
func (l Link) Seal(tables []catalog.Name) string {
	c, h := newComparison(l), sha256.New()
	for _, name := range tables {
		if t := c.sub.Table(name); t != nil {
			note(h, c.seal(t))
		}
		note(h, c.subscribed[name] != nil && copied(c.subscribed[name]))
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// seal returns a text that changes with anything on the subscriber that decides
// whether a table accepts a change. A sighting is void once it has.
func (c *comparison) seal(t *catalog.Table) string {
	if known, ok := c.seals[t]; ok {
		return known
	}
	h := sha256.New()
	c.sealTable(h, t)
	if own := c.subscribed[t.Name]; own != nil && own.Denied != nil {
		note(h, *own.Denied)
	}
	for _, referrer := range c.sub.referrers[t.Name] {
		note(h, referrer.Name)
	}
	note(h, c.wire())
	c.seals[t] = hex.EncodeToString(h.Sum(nil)[:8])
	return c.seals[t]
}

func note[T any](w io.Writer, value T) { _, _ = fmt.Fprintf(w, "%v\x00", value) }

func (c *comparison) sealTable(w io.Writer, t *catalog.Table) {
	note(w, t.Bound+string(t.Identity))
	note(w, t.Triggers)
	for _, column := range t.Columns {
		note(w, column.Name)
		note(w, column.NotNull)
		c.sealExpr(w, column.Default)
		c.sealType(w, column.Type)
	}
	for _, check := range t.Checks {
		c.sealExpr(w, check.Expr)
	}
	for _, x := range t.Indexes {
		note(w, x.Name)
		c.sealExpr(w, x.Exprs)
	}
	for _, partition := range c.sub.partitions[t.Name] {
		c.sealTable(w, partition)
	}
}

func (c *comparison) sealType(w io.Writer, ref *catalog.TypeRef) {
	t := c.sub.Type(ref.Name)
	note(w, *ref)
	note(w, t.Labels)
	for _, check := range t.Checks {
		c.sealExpr(w, check.Expr)
	}
	if t.Of != nil {
		c.sealType(w, t.Of)
	}
	for _, field := range t.Fields {
		c.sealType(w, field.Type)
	}
}

func (c *comparison) sealExpr(w io.Writer, e *catalog.Expr) {
	if e != nil {
		note(w, e.Fingerprint)
		for _, f := range c.userFunctions(e) {
			note(w, *f)
		}
	}
}
