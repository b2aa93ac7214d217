package outbox

// Stats counts one notifier's deliveries by this process.
type Stats struct {
	// Sent counts messages that have arrived, and Failed the attempts that did not.
	Sent, Failed int64
	// Waiting is the length of the queue at the last attempt. It is 0 while another daemon delivers.
	Waiting int
}

// Stats returns the counts of each current notifier, by name.
func (o *Outbox) Stats() map[string]Stats {
	o.mu.Lock()
	defer o.mu.Unlock()
	stats := make(map[string]Stats, len(o.notifiers))
	for name := range o.notifiers {
		stats[name] = o.stats[name]
	}
	return stats
}

// add counts an attempt.
func (s *Stats) add(err error) {
	if err != nil {
		s.Failed++
	} else {
		s.Sent++
	}
}

func (o *Outbox) count(name string, change func(*Stats)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	stats := o.stats[name]
	change(&stats)
	o.stats[name] = stats
}

func (c *courier) count(change func(*Stats)) { c.outbox.count(c.name, change) }
