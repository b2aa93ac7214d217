package store

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/signature"
	"github.com/schemalag/schemalag/notify"
)

var payments = signature.Table{
	Name: catalog.Name{Schema: "public", Name: "Pay.ments"}, Link: "orders_sub", Owner: "shop",
	Columns: []signature.Column{{Name: "amount", Sort: signature.Quantity}, {Name: "status", Sort: signature.Status}},
}

func paymentStats(amount string, nulls float64, status string) map[string]signature.Stats {
	return map[string]signature.Stats{
		"amount": {Sample: 9000, Nulls: nulls, Common: []string{amount}, Shares: []float64{1 - nulls}},
		"status": {Sample: 9000, Common: []string{status}, Shares: []float64{1}},
	}
}

// asking has one question, about a jump in NULLs.
func asking(at time.Time) signature.Result {
	s := signature.New(payments)
	s.Stamp, s.Hidden = "a stamp", true
	var questions []signature.Question
	for _, nulls := range []float64{0, 0.5} {
		s.Record(payments, 1, "first", 9000, paymentStats("10000", nulls, "paid"))
		questions = s.Observe(payments, true, at)
	}
	return signature.Result{Questions: questions, Asking: []*signature.Signature{s}}
}

func unsent([]signature.Question) []notify.Message { return nil }

func oneEach(questions []signature.Question) (messages []notify.Message) {
	for range questions {
		messages = append(messages, notify.Message{Kind: notify.Question})
	}
	return messages
}

func TestSignatures(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		shelf, result := s.Signatures("shop"), asking(start)
		check(t, shelf.Save(ctx, []*signature.Signature{signature.New(payments)}))
		equal(t, 0, len(must(shelf.Hidden(ctx))))
		check(t, shelf.Ask(ctx, Origin{}, result, oneEach, []string{"slack"}))
		equal(t, map[catalog.Name]string{payments.Name: "a stamp"}, must(shelf.Stamps(ctx)))
		equal(t, []catalog.Name{payments.Name}, must(shelf.Hidden(ctx)))
		equal(t, result.Asking[0].Salt, must(shelf.Load(ctx, payments.Name)).Salt)
		equal(t, 0, len(must(s.Signatures("other").Stamps(ctx))))
		equal(t, 0, len(must(shelf.Questions(ctx, start.Add(time.Second)))))

		check(t, shelf.Forget(ctx, []catalog.Name{payments.Name}))
		equal(t, nil, must(shelf.Load(ctx, payments.Name)))
		equal(t, result.Questions, must(shelf.Questions(ctx, time.Time{})))
	})
}

func TestPairsOfOnePublisherSendAQuestionOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		db1, db2 := Origin{Address: "db1", Database: "shop"}, Origin{Address: "db2", Database: "shop"}
		for _, step := range []struct {
			pair      string
			publisher Origin
			after     time.Duration
			sent      int
		}{{"one", db1, 0, 1}, {"two", db1, time.Minute, 1}, {"three", db2, time.Minute, 2}, {"two", db1, 48 * time.Hour, 3}} {
			at := start.Add(step.after)
			check(t, s.Signatures(step.pair).Ask(ctx, step.publisher, asking(at), oneEach, []string{"slack"}))
			equal(t, step.sent, len(must(s.Pending(ctx, "slack"))))
			equal(t, 1, len(must(s.Signatures(step.pair).Questions(ctx, at))))
		}
	})
}

func TestAFailedQuestionLeavesTheSignature(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		exec(t, s, "DROP TABLE outbox")
		if err := s.Signatures("shop").Ask(ctx, Origin{}, asking(start), oneEach, []string{"slack"}); err == nil {
			t.Fatal("a message was queued")
		}
		equal(t, 0, rowsIn(t, s, "signatures")+rowsIn(t, s, "questions"))
	})
}
