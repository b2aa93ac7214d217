package store

import (
	"errors"
	"testing"

	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func offerOf(pair string) Offer {
	return Offer{Daemon: "daemon of " + pair, Pairs: map[string]string{pair: "db1:5432/shop"}}
}

func join(t *testing.T, s *Store, pair string) *Member {
	m := must(s.Join(t.Context(), offerOf(pair)))
	t.Cleanup(m.Close)
	must(m.conn.Exec(t.Context(), "SET idle_session_timeout = 0")) // in place of beats
	return m
}

// cutOff ends a member's session without its knowing.
func cutOff(t *testing.T, m *Member) {
	must(m.store.db.ExecContext(t.Context(), "SELECT pg_terminate_backend($1, 90000)", m.backend))
}

func TestALeaseHasOneHolderAndFencesTheLast(t *testing.T) {
	t.Parallel()
	s, ctx, lease := openAt(t, newDatabase(t)), t.Context(), Watching("shop")
	old, next := join(t, s, "shop"), join(t, s, "reports")
	equal(t, true, must(old.Take(ctx, lease)))
	equal(t, false, must(next.Take(ctx, lease)))
	equal(t, true, must(next.Take(ctx, Delivering("shop"))))
	check(t, s.SaveMemory(old.Fence(ctx), "shop", memory()))

	roster := must(next.Beat(ctx))
	equal(t, []Offer{offerOf("shop"), offerOf("reports")}, roster.Offers)
	equal(t, true, must(old.Propose(ctx, roster, Division{"shop": "first"})))
	equal(t, false, must(next.Propose(ctx, roster, Division{"shop": "second"})))

	cutOff(t, old)
	pgtest.Eventually(t, "the lease", func() bool { return must(next.Take(ctx, lease)) })
	equal(t, true, errors.Is(s.SaveMemory(old.Fence(ctx), "shop", Memory{}), ErrFenced))
	equal(t, memory(), must(s.Memory(ctx, "shop")))
	check(t, s.Barrier(next.Fence(ctx)))
	roster = must(s.Roster(ctx))
	equal(t, []Offer{offerOf("reports")}, roster.Offers)
	equal(t, Division{"shop": "first"}, roster.Division)
}

func TestPairsOfOtherDaemonsAreKept(t *testing.T) {
	t.Parallel()
	s, ctx := openAt(t, newDatabase(t)), t.Context()
	other := join(t, s, "shop")
	update(t, s, 0, finding("a"))
	stateAfterTidying := func() incident.State {
		check(t, errors.Join(s.ForgetDaemons(ctx), s.KeepPairs(ctx, []string{"reports"}, start)))
		return must(s.Incidents(ctx, "shop"))[0].State
	}
	watched := func(pair string) bool { return must(s.engine.watched(ctx, s, pair)) }
	equal(t, incident.Open, stateAfterTidying())
	equal(t, []bool{true, false}, []bool{watched("shop"), watched("reports")})

	cutOff(t, other)
	equal(t, false, watched("shop"))
	equal(t, incident.Open, stateAfterTidying()) // it may be restarting
	exec(t, s, "UPDATE daemons SET gone_at = gone_at - interval '61 minutes'")
	equal(t, incident.Dropped, stateAfterTidying())
}
