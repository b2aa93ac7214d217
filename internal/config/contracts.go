package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/schedule"
)

const (
	defaultContractSchedule, defaultSignatures = "*/15 * * * *", "@every 1m"

	defaultContractTimeout                 = 5 * time.Second
	minContractTimeout, maxContractTimeout = 10 * time.Millisecond, time.Hour
	defaultContractRows, maxContractRows   = 10_000, 10_000_000
)

// Runner says how the SQL of a pair's contracts is run.
type Runner struct {
	// Publisher and Subscriber log in as the role for contracts, or as the pair does if there is none.
	Publisher, Subscriber dsn.DSN
	// Timeout bounds each statement.
	Timeout time.Duration
	// Rows is how many of a table's most recent rows stand for it where not all are read.
	Rows int
}

func (r Runner) equal(other Runner) bool {
	return r.Publisher.Equal(other.Publisher) && r.Subscriber.Equal(other.Subscriber) && r.Timeout == other.Timeout && r.Rows == other.Rows
}

type contractSettings struct {
	role, timeout, rows, schedule, shadowSchedule setting
	password                                      secret
}

func (l *loader) runner(p Pair, file, env, flag contractSettings) Runner {
	r := Runner{
		Publisher: p.Publisher, Subscriber: p.Subscriber,
		Timeout: parsed(l, parseContractTimeout, defaultContractTimeout, file.timeout, flag.timeout),
		Rows:    parsed(l, parseContractRows, defaultContractRows, file.rows, flag.rows),
	}
	role, password := last(file.role, env.role, flag.role), last(file.password, env.password)
	if !role.isSet() {
		if password.isSet() {
			l.fail(password.origin(), errors.New("this is the password of no role; set contracts.role or --contract-role"))
		}
		return r
	}
	name, text := parsed(l, parseName, "", role), l.reveal(password)
	for _, login := range []*dsn.DSN{&r.Publisher, &r.Subscriber} {
		var err error
		*login, err = login.As(name, text)
		l.fail(role.origin, err)
	}
	return r
}

// paths returns those of the last level that has any.
func (l *loader) paths(levels ...[]setting) (paths []string) {
	for _, level := range levels {
		if len(level) > 0 {
			paths = nil
		}
		for _, s := range level {
			paths = append(paths, l.path(s))
		}
	}
	return paths
}

func parseContractTimeout(text string) (time.Duration, error) {
	d, err := ParseDuration(text)
	if err == nil && (d < minContractTimeout || d > maxContractTimeout) {
		err = fmt.Errorf("%q is not between %s and 1h", text, minContractTimeout)
	}
	return d, err
}

func parseContractRows(text string) (int, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < 1 || n > maxContractRows {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, maxContractRows)
	}
	return n, nil
}

func parseSignatures(text string) (*schedule.Schedule, error) {
	if on, _ := parseSwitch(text); on {
		text = defaultSignatures
	}
	return parseOptionalSchedule(text)
}
