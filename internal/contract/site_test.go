package contract

import (
	"testing"

	"github.com/schemalag/schemalag/diff"
)

func TestANameChangesNoID(t *testing.T) {
	finding := func(text string) diff.Finding {
		return Site{}.Unchecked(Subject{Contract: mustParse(t, text)}, Place{}, "", "")
	}
	bare, named := finding(head), finding(head+"name: The shop")
	same(t, bare.ID, named.ID)
	same(t, bare.Cause, named.Cause)
	same(t, "shop", bare.Promise.Title())
	same(t, "The shop", named.Promise.Title())
}
