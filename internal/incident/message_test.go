package incident

import (
	"slices"
	"testing"

	"github.com/schemalag/schemalag/notify"
)

func TestMessagesLinkToThePage(t *testing.T) {
	d := newDaemon(t, Policy{})
	d.view.Page = "https://example.com/lag"
	findings := many(2, narrow)
	digest := d.check(findings...)
	if want := "https://example.com/lag/link?name=orders_sub&pair=shop"; len(digest) != 1 || digest[0].Kind != notify.Digest || digest[0].URL != want {
		t.Fatalf("got %+v, want a digest that links to %s", digest, want)
	}
	want := "https://example.com/lag/incident?id=" + string(d.ledger.live[findings[1].ID].ID)
	messages := slices.Concat(d.check(findings[0], reproduced(findings[1])), d.check(findings[0]))
	if len(messages) != 2 || messages[0].URL != want || messages[1].URL != want {
		t.Errorf("got %+v, want an alert and a repair that link to %s", messages, want)
	}
}
