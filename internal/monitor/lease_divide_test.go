package monitor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/schemalag/schemalag/internal/store"
)

// offering makes an offer of pairs whose first letter is their publisher.
func offering(daemon string, pairs ...string) store.Offer {
	offer := store.Offer{Daemon: daemon, Pairs: map[string]string{}}
	for _, pair := range pairs {
		offer.Pairs[pair] = pair[:1]
	}
	return offer
}

func TestDivide(t *testing.T) {
	for name, c := range map[string]struct{ pairs, before, daemons, want string }{
		"a newcomer takes whole publishers": {"a1 a2 b1 b2", "XXXX", "XY", "YYXX"},
		"one publisher is parted":           {"a1 a2 a3 a4", "XXXX", "XY", "YYXX"},
		"but not for a small gain":          {"a1 a2 a3 b1", "XXXY", "XY", "XXXY"},
		"only the dead one's pairs move":    {"a1 b1 c1 d1", "XYZZ", "XY", "XYXY"},
		"parts join when they can":          {"a1 a2 b1 c1", "XYXX", "XY", "YYXX"},
		"one pair stays where it is":        {"a1", "Y", "XY", "Y"},
	} {
		pairs, r := strings.Fields(c.pairs), store.Roster{Division: store.Division{}}
		for i, pair := range pairs {
			r.Division[pair] = c.before[i : i+1]
		}
		for daemon := range strings.SplitSeq(c.daemons, "") {
			r.Offers = append(r.Offers, offering(daemon, pairs...))
		}
		var got strings.Builder
		for _, pair := range pairs {
			got.WriteString(divide(r)[pair])
		}
		if got.String() != c.want {
			t.Errorf("%s: got %s, want %s", name, &got, c.want)
		}
	}
}

func TestAnyDivisionIsWholeFairAndStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pairs := rapid.SliceOfN(rapid.StringMatching(`[a-e][0-9]`), 0, 40).Draw(t, "pairs")
		sameConfig, r := rapid.Bool().Draw(t, "same config"), store.Roster{Division: store.Division{}}
		loads, offered := map[string]int{}, map[string]bool{}
		for i := range rapid.IntRange(1, 5).Draw(t, "daemons") {
			offer := offering(fmt.Sprint(i), pairs...)
			for _, pair := range pairs {
				r.Division[pair] = fmt.Sprint(rapid.IntRange(0, 6).Draw(t, "holder"))
				switch change := rapid.IntRange(0, 5).Draw(t, "change"); {
				case sameConfig:
				case change == 0:
					delete(offer.Pairs, pair)
				case change == 1:
					offer.Pairs[pair] = "a"
				}
			}
			for pair := range offer.Pairs {
				offered[pair] = true
			}
			r.Offers, loads[offer.Daemon] = append(r.Offers, offer), 0
		}
		r.Division = divide(r)
		for pair, daemon := range r.Division {
			loads[daemon]++
			if !slices.ContainsFunc(r.Offers, func(o store.Offer) bool { return o.Daemon == daemon && o.Pairs[pair] != "" }) {
				t.Fatalf("%s has %s, which is not in its config", daemon, pair)
			}
		}
		sorted := slices.Sorted(maps.Values(loads))
		if len(r.Division) != len(offered) || sameConfig && sorted[len(sorted)-1] > 2*sorted[0]+1 || !maps.Equal(r.Division, divide(r)) {
			t.Fatalf("got %v, and then %v", r.Division, divide(r))
		}
	})
}
