// Package metrics shows a daemon's board to Prometheus. docs/metrics.md lists the metrics.
//
// Every series is made anew at each scrape, so it vanishes with its link. Labels
// are names of pairs, links and notifiers, or come from closed sets. What is not
// known has no series, and is never 0.
package metrics

import (
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/status"
)

// Reading is what a daemon knows at one scrape.
type Reading struct {
	At      time.Time
	Version string
	// Pairs are those that it watches itself, of the Configured ones.
	Pairs      []status.Pair
	Configured int
	Acks       incident.Acks
	// StateUsable is set while the state can be read and written.
	StateUsable bool
	Notifiers   map[string]outbox.Stats
}

// New returns a registry that calls read once at each scrape.
func New(read func() Reading) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(read), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

var (
	buildInfo = gauge("build_info", "Always 1, with the versions as labels.", "version", "goversion")

	pairsConfigured = gauge("pairs_configured", "Pairs of databases in this daemon's config.")
	pairsWatched    = gauge("pairs_watched", "Pairs that this daemon watches. Daemons that share a state divide them.")
	stateUsable     = gauge("state_usable", "1 while the state can be read and written.")
	lastSuccess     = gauge("last_success_timestamp_seconds", "When both sides of the pair last answered a check.", "pair")

	notificationsSent    = counter("notifications_sent_total", "Messages that were delivered.", "notifier")
	notificationFailures = counter("notification_failures_total", "Attempts to deliver a message that failed.", "notifier")
	notificationsWaiting = gauge("notifications_waiting", "Messages that wait to be delivered.", "notifier")
)

type collector func() Reading

// Describe sends nothing, as which series there are depends on the reading.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (read collector) Collect(ch chan<- prometheus.Metric) {
	r, out := read(), sink{ch: ch}
	out.put(buildInfo, 1, r.Version, runtime.Version())
	out.put(pairsConfigured, float64(r.Configured))
	out.put(pairsWatched, float64(len(r.Pairs)))
	out.put(stateUsable, oneIf(r.StateUsable))
	for name, stats := range r.Notifiers {
		out.put(notificationsSent, float64(stats.Sent), name)
		out.put(notificationFailures, float64(stats.Failed), name)
		out.put(notificationsWaiting, float64(stats.Waiting), name)
	}
	for _, p := range r.Pairs {
		if !p.CheckedAt.IsZero() {
			out.put(lastSuccess, float64(p.CheckedAt.UnixMilli())/1000, p.Name)
		}
		out.links(p, r.Acks, r.At)
	}
}

// family is a metric's name, help, labels and type.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("schemalag_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{gauge(name, help, labels...).desc, prometheus.CounterValue}
}

// sink takes series. Its own labels come before those of each.
type sink struct {
	ch     chan<- prometheus.Metric
	labels []string
}

func (s sink) put(f family, value float64, labels ...string) {
	all := append(append(make([]string, 0, len(s.labels)+len(labels)), s.labels...), labels...)
	for i := range all {
		all[i] = strings.ToValidUTF8(all[i], "\uFFFD") // a SQL_ASCII database has any bytes in its names
	}
	s.ch <- prometheus.MustNewConstMetric(f.desc, f.kind, value, all...)
}

// oneOf puts a series for each of the states, which is 1 for the current one.
func oneOf[T ~string](s sink, f family, states []T, current T) {
	for _, state := range states {
		s.put(f, oneIf(state == current), string(state))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
