// Package config turns flags, the environment and a YAML file, in that order
// of precedence, into one validated [Config]. docs/configuration.md is the
// reference.
//
// No secret shows in its errors, or when one of its values is printed.
package config

import (
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/schedule"
	"github.com/schemalag/schemalag/notify"
)

// Config is the validated settings, with the defaults filled in.
type Config struct {
	// Path is the file that was read, if any.
	Path string
	// Pairs may be empty. Their names are distinct.
	Pairs []Pair
	// Filter is the top-level include and exclude, for commands with no pair.
	Filter        pattern.Filter
	Schedule      schedule.Schedule
	ProbeInterval time.Duration
	Grace         time.Duration
	// Remind is the time between reminders, or 0 for none.
	Remind time.Duration
	Rows   Rows
	// StateDir is absolute, and may not exist yet. It is empty only if none is
	// set and there is no home directory.
	StateDir string
	// StateDSN, unless it is zero, is the PostgreSQL database that has the state in place of StateDir's file.
	StateDSN dsn.DSN
	// Retention is how long history is kept, or 0 for ever.
	Retention time.Duration
	Web       Web
	// Registry is the top-level one, for commands with no pair.
	Registry string
	// Contracts are the top-level files and folders, for commands with no pair.
	Contracts []string
	// ContractSchedule says when the daemon runs the contracts' SQL, ShadowSchedule when it compares
	// their readers, and Signatures when it reads the statistics. Each is nil for never.
	ContractSchedule, ShadowSchedule, Signatures *schedule.Schedule

	notifiers map[string]notify.Notifier
}

// Notifiers returns the configured notifiers by their stable names, "slack",
// "webhook" and "alertmanager".
func (c *Config) Notifiers() map[string]notify.Notifier { return maps.Clone(c.notifiers) }

// Pair is two databases, which may carry several subscriptions.
type Pair struct {
	// Name is the configured name, or else made of the two addresses.
	Name string
	// One of Publisher and Subscriber may be zero.
	Publisher, Subscriber dsn.DSN
	// Subscription, if set, is the only subscription to look at.
	Subscription string
	// Publications are what a planned link would send.
	Publications []string
	// Filter has the top-level patterns and the flags merged in.
	Filter pattern.Filter
	Stream Stream
	// Registry is the absolute path of the publisher's registry, or empty.
	Registry string
	// Contracts are the absolute paths of files and folders of contracts.
	Contracts []string
	Runner    Runner
}

// Equal reports whether nothing differs, passwords included.
func (p Pair) Equal(other Pair) bool {
	return p.Name == other.Name &&
		p.Publisher.Equal(other.Publisher) && p.Subscriber.Equal(other.Subscriber) &&
		p.Subscription == other.Subscription && slices.Equal(p.Publications, other.Publications) &&
		p.Filter.Equal(other.Filter) && p.Stream == other.Stream && p.Registry == other.Registry &&
		slices.Equal(p.Contracts, other.Contracts) && p.Runner.equal(other.Runner)
}

// Stream says whether to watch the replication stream.
type Stream string

// The stream modes.
const (
	StreamAuto Stream = "auto" // when the role may replicate
	StreamOn   Stream = "on"
	StreamOff  Stream = "off"
)

// Overrides are the flags, as typed. An empty one was not given.
type Overrides struct {
	Publisher, Subscriber string
	Subscription          string
	Publications          []string
	Include, Exclude      []string
	// Links selects pairs of the file by name.
	Links                                        []string
	Schedule                                     string
	ProbeInterval                                string
	Stream                                       string
	Grace, Remind                                string
	RowsSchedule, RowsBudget, RowsTriggered      string
	StateDir, Registry                           string
	Contracts                                    []string
	ContractRole, ContractTimeout, ContractRows  string
	ContractSchedule, ShadowSchedule, Signatures string
	StateDSN, Retention                          string
	Listen, WebConfig, Insecure, ExternalURL     string
}
