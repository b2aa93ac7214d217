package notify

import (
	"context"
	"encoding/json"
	"net/http"
	neturl "net/url"
	"time"
)

const webhookVersion = 1

// payload is the body that docs/webhook.md describes.
type payload struct {
	Version int `json:"version"`
	Message
	LagSeconds *int64 `json:"lag_seconds,omitempty"`
}

// NewWebhook returns a notifier that posts each message in full, as JSON with
// a version. Any 2xx reply counts as delivered.
func NewWebhook(url string) (Notifier, error) {
	d, err := newDestination("webhook", url)
	if err != nil {
		return nil, err
	}
	return d.notifier(func(ctx context.Context, m Message, _ Thread) (Thread, error) {
		m.Since, m.Now = m.Since.UTC(), m.Now.UTC()
		p := payload{Version: webhookVersion, Message: m}
		if lag, known := m.lag(); known {
			p.LagSeconds = new(int64(lag / time.Second))
		}
		body, err := json.Marshal(p)
		if err != nil {
			return "", &Error{Reason: err.Error(), Final: true}
		}
		return "", d.postJSON(ctx, url, body, http.Header{"X-Schemalag-Delivery": {neturl.PathEscape(m.ID)}})
	}), nil
}
