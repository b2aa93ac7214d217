package store

import (
	"context"

	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/notify"
)

// Conversation is a thread as one notifier knows it.
type Conversation struct {
	Thread incident.ThreadID
	Handle notify.Thread
}

// Conversations returns the threads that a notifier has begun and not ended.
func (s *Store) Conversations(ctx context.Context, notifier string) ([]Conversation, error) {
	return collect(ctx, s, func(c *Conversation) []any { return []any{&c.Thread, &c.Handle} },
		"SELECT thread, handle FROM conversations WHERE notifier = $1 ORDER BY thread", notifier)
}

// Alarming returns the IDs of the findings whose incidents are [incident.Incident.Alarming].
func (s *Store) Alarming(ctx context.Context) (map[string]bool, error) {
	incidents, err := s.AllIncidents(ctx, false)
	findings := map[string]bool{}
	for i := range incidents {
		if incidents[i].Alarming() {
			findings[string(incidents[i].Finding.ID)] = true
		}
	}
	return findings, err
}
