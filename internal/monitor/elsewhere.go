package monitor

import (
	"context"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/replication"
)

// A subscription is matched to its publisher by the name of its slot, which
// staging and production may share. Its positions tell them apart.

const (
	// A sign counts if that many readings in a row show it.
	signReadings = 4
	signPause    = 100 * time.Millisecond
)

// elsewhere says why the subscription seems to read from another server than
// this publisher, or returns "".
func (c *checker) elsewhere(ctx context.Context, link *diff.Link) (string, error) {
	for n := 1; ; n++ {
		reading, err := c.sampler(link)(ctx)
		if err != nil {
			return "", err
		}
		if sign := signOfElsewhere(link, reading); sign == "" || n == signReadings {
			return sign, nil
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(signPause):
		}
	}
}

func signOfElsewhere(link *diff.Link, r replication.Reading) string {
	slot, received, known := r.Publisher.Slot, r.Subscriber.Worker.Received, link.Known[link.Title()]
	switch {
	case slot == nil:
	case slot.Synced && r.Publisher.Timeline == 0:
		return "This is a standby, and the slot is its copy of the primary's."
	case known != "" && known == link.Publisher.Server.SystemID:
	case received != 0 && !slot.Active:
		return "The subscription is receiving, and the slot of that name here is not in use."
	// The snapshot is older than the reading, and a worker has heard of all that it confirmed.
	case received != 0 && received < link.Slot().Confirmed:
		return "The slot of that name here is further on than anything that the subscription has received."
	// A failover can leave a subscriber ahead too, but starts a new timeline.
	case max(received, r.Subscriber.Origin) > r.Publisher.End() && (r.Publisher.Timeline == 1 || known != ""):
		return "The subscription is further on than this server's whole log."
	case known != "" && received == 0:
		return "The subscription was last seen to read from a server with another system identifier."
	}
	return ""
}
