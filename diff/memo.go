package diff

import (
	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

// memo holds what many tables of a link have in common.
type memo struct {
	carriages map[[2]catalog.TypeRef]*carriage
	// carriagesAt finds them faster, by the pointers that a server's columns share.
	carriagesAt map[[2]*catalog.TypeRef]*carriage
	// bounds has the condition that each partition puts on its parent's key.
	bounds map[*catalog.Table]logic.Expr
	seals  map[*catalog.Table]string
	// orphans are the subscribed tables that nothing is sent to.
	orphans []*catalog.Table
	// encodingFinding is the link's one finding on encodings.
	encodingFinding  *Finding
	conversionJudged bool
}

func newMemo() memo {
	return memo{
		carriages: map[[2]catalog.TypeRef]*carriage{}, carriagesAt: map[[2]*catalog.TypeRef]*carriage{},
		bounds: map[*catalog.Table]logic.Expr{}, seals: map[*catalog.Table]string{},
	}
}

// carriage is what becomes of one type's values in another.
type carriage struct {
	sent, kept values.Set
	verdict    values.Verdict
	nested     []values.Nested
	// alike is set where an expression means the same over either type.
	alike bool
	// misread is set where some bytes of the one type pass for other values of the other.
	misread bool
	// encoded is set where the type holds text that the databases' encodings affect.
	encoded *values.Verdict
}

func (c *comparison) wire() values.Wire {
	return values.Wire{Binary: c.Reader != nil && c.Reader.Binary}
}

func (c *comparison) carry(from, to *catalog.TypeRef) *carriage {
	at := [2]*catalog.TypeRef{from, to}
	k := c.carriagesAt[at]
	if k == nil {
		k = c.carryByValue(from, to)
		c.carriagesAt[at] = k
	}
	return k
}

func (c *comparison) carryByValue(from, to *catalog.TypeRef) *carriage {
	key := [2]catalog.TypeRef{*from, *to}
	if known := c.carriages[key]; known != nil {
		return known
	}
	// Encodings concern the whole link, and must not hide a column's own trouble.
	sub := *c.Subscriber
	sub.Server.Encoding = c.Publisher.Server.Encoding
	k := &carriage{sent: values.Of(c.Publisher, from), kept: values.Of(&sub, to)}
	k.verdict, k.nested = values.Carry(k.sent, k.kept, c.wire()), values.NestedDomains(k.sent, k.kept)
	k.misread = c.wire().Binary && !k.kept.ReadsAsText(k.sent) && k.verdict.Outcome != values.Kept &&
		(k.verdict.Outcome != values.Refused || !k.verdict.Always)
	k.alike = *k.sent.Base() == *k.kept.Base() && from.Collation == to.Collation && sameOrder(c.pub.Type(k.sent.Base().Name), c.sub.Type(k.kept.Base().Name))
	if sub.Server.Encoding != c.Subscriber.Server.Encoding {
		if v := values.Carry(k.sent, values.Of(c.Subscriber, to), c.wire()); v.Kind == values.Encoding {
			k.encoded = &v
		}
	}
	c.carriages[key] = k
	return k
}

// sameOrder reports whether the labels that two enums share sort alike.
func sameOrder(a, b *catalog.Type) bool {
	place := make(map[string]int, len(b.Labels))
	for i, label := range b.Labels {
		place[label.Text] = i
	}
	last := -1
	for _, label := range a.Labels {
		if i, ok := place[label.Text]; ok {
			if i < last {
				return false
			}
			last = i
		}
	}
	return true
}
