package monitor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/signature"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

// A check notes at most fewQuestions, of those that are at most recentQuestions old.
const (
	recentQuestions = 7 * 24 * time.Hour
	fewQuestions    = 5
)

// address gives each question to whom a contract names for its column, or else for its table.
func address(questions []signature.Question, promises []diff.Promise) {
	for i := range questions {
		q := &questions[i]
		for _, object := range []diff.Object{q.Object, {Schema: q.Object.Schema, Name: q.Object.Name}} {
			at := slices.IndexFunc(promises, func(p diff.Promise) bool { return p.Object == object && p.Owner+p.Channel != "" })
			if at >= 0 {
				q.Owner, q.Channel = cmp.Or(promises[at].Owner, q.Owner), promises[at].Channel
				break
			}
		}
	}
}

// questionMessages returns one message for each channel.
func questionMessages(questions []signature.Question, routes map[string]string) (messages []notify.Message) {
	for _, q := range questions {
		at := slices.IndexFunc(messages, func(m notify.Message) bool { return m.Channel == q.Channel })
		if at < 0 {
			at = len(messages)
			messages = append(messages, notify.Message{
				ID: fmt.Sprintf("question-%d-%d", q.At.UnixNano(), at), Kind: notify.Question, Channel: q.Channel,
				Link: q.Link, Route: routes[q.Link], Now: q.At,
				Hint: "This is a question, not proof, and no reminder follows. schemalag history lists every question.",
			})
		}
		messages[at].Items = append(messages[at].Items, notify.Item{Object: q.Object.String(), Rule: string(q.Topic), Consequence: q.Text()})
	}
	for i, m := range messages {
		columns := map[string]bool{}
		for _, item := range m.Items {
			columns[item.Object] = true
		}
		messages[i].Headline = fmt.Sprintf("has %s changed its meaning?", m.Items[0].Object)
		if len(columns) > 1 {
			messages[i].Headline = fmt.Sprintf("have %d columns changed their meaning? The first is %s", len(columns), m.Items[0].Object)
		}
	}
	return messages
}

func hiddenNote(tables []catalog.Name) string {
	which := tables[0].String()
	if len(tables) > 1 {
		which = fmt.Sprintf("%d tables (the first is %s)", len(tables), which)
	}
	return "Signatures cannot watch all the data of " + which + ": the publisher hides statistics from a role " +
		"that lacks SELECT, or that row security applies to. Comments are still watched."
}

// SignatureNotes returns, for a check, what a daemon has lately asked about the
// outcome's databases, and what it cannot see. state may be nil.
func SignatureNotes(ctx context.Context, state *store.Store, out Outcome, now time.Time) []string {
	if state == nil || out.Publisher == nil || out.Subscriber == nil {
		return nil
	}
	questions, hidden, err := recallSignatures(ctx, state, out, now.Add(-recentQuestions))
	if err != nil {
		return []string{"The daemon's signatures could not be read: " + err.Error()}
	}
	var notes []string
	for _, q := range questions[:min(len(questions), fewQuestions)] {
		notes = append(notes, fmt.Sprintf("A question of %s about %s", q.At.Format("2006-01-02 15:04 UTC"), q))
	}
	if len(questions) > fewQuestions {
		notes = append(notes, fmt.Sprintf("These are %d of %d recent questions. schemalag history lists all.", fewQuestions, len(questions)))
	}
	if len(hidden) > 0 {
		notes = append(notes, hiddenNote(hidden))
	}
	return notes
}

// recallSignatures reads the pairs that watch the outcome's databases, whatever their names.
func recallSignatures(ctx context.Context, state *store.Store, out Outcome, since time.Time) (questions []signature.Question, hidden []catalog.Name, _ error) {
	known, err := state.Pairs(ctx)
	if err != nil {
		return nil, nil, err
	}
	live := store.Pair{Publisher: store.OriginOf(out.Publisher.Server), Subscriber: store.OriginOf(out.Subscriber.Server)}
	excluded := func(table catalog.Name) bool { return !out.Pair.Filter.Admits(table.Schema, table.Name) }
	for _, pair := range known {
		if !live.SameDatabases(pair) {
			continue
		}
		asked, err := state.Signatures(pair.Name).Questions(ctx, since)
		if err != nil {
			return nil, nil, err
		}
		for _, q := range asked {
			again := slices.ContainsFunc(questions, func(p signature.Question) bool { return p.Object == q.Object && p.Seen == q.Seen })
			if !again && !excluded(q.Object.Table()) {
				questions = append(questions, q)
			}
		}
		if len(hidden) == 0 {
			if hidden, err = state.Signatures(pair.Name).Hidden(ctx); err != nil {
				return nil, nil, err
			}
		}
	}
	return questions, slices.DeleteFunc(hidden, excluded), nil
}
