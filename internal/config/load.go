package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/schemalag/schemalag/internal/schedule"
)

const (
	defaultProbeInterval = time.Second
	minProbeInterval     = 10 * time.Millisecond
	defaultRemind        = 4 * time.Hour
)

// Load reads the file at path, unless path is empty, then the environment
// through getenv (usually os.Getenv), then the flags. Its error is one line
// that starts with the file and line, the variable or the flag at fault.
func Load(path string, getenv func(string) string, flags Overrides) (*Config, error) {
	l := &loader{getenv: getenv}
	file, env, flag := l.readFile(path), environment(getenv), flags.layer()
	if l.err != nil {
		return nil, l.err
	}
	c := &Config{
		Path:             path,
		Filter:           l.filter(file.link, flag.link),
		Pairs:            l.pairs(file, env, flag, flags.Links),
		Schedule:         parsed(l, schedule.Parse, schedule.Schedule{}, file.schedule, flag.schedule),
		ProbeInterval:    parsed(l, parseProbeInterval, defaultProbeInterval, file.probeInterval, flag.probeInterval),
		Grace:            parsed(l, ParseDuration, 0, file.grace, flag.grace),
		Remind:           parsed(l, ParseDuration, defaultRemind, file.remind, flag.remind),
		Rows:             l.rows(file.rows, flag.rows),
		StateDir:         l.stateDir(last(file.stateDir, flag.stateDir)),
		StateDSN:         l.database(last(file.stateDSN, env.stateDSN, flag.stateDSN)),
		Retention:        parsed(l, parseRetention, defaultRetention, file.retention, flag.retention),
		Web:              l.web(file.web, flag.web),
		Registry:         l.optionalPath(last(file.registry, env.registry, flag.registry)),
		Contracts:        l.paths(file.contracts, flag.contracts),
		ContractSchedule: parsed(l, parseOptionalSchedule, nil, setting{text: defaultContractSchedule}, file.runner.schedule, flag.runner.schedule),
		ShadowSchedule:   parsed(l, parseOptionalSchedule, nil, file.runner.shadowSchedule, flag.runner.shadowSchedule),
		Signatures:       parsed(l, parseSignatures, nil, setting{text: "on"}, file.signatures, flag.signatures),
		notifiers:        l.notifiers(file, env),
	}
	parsed(l, parseStream, StreamAuto, file.stream, flag.stream) // these are mistakes also when there is no pair
	l.runner(Pair{}, file.runner, env.runner, flag.runner)
	if l.err != nil {
		return nil, l.err
	}
	return c, nil
}

func environment(getenv func(string) string) layer {
	variable := func(name string) setting {
		name = "SCHEMALAG_" + name
		return setting{text: strings.TrimSpace(getenv(name)), origin: name}
	}
	either := func(name string) secret { return secret{variable(name), variable(name + "_FILE")} }
	return layer{
		link:         link{publisher: either("PUBLISHER"), subscriber: either("SUBSCRIBER"), registry: variable("REGISTRY")},
		runner:       contractSettings{role: variable("CONTRACT_ROLE"), password: either("CONTRACT_PASSWORD")},
		alertmanager: either("ALERTMANAGER"),
		stateDSN:     either("STATE_DSN"),
		slackWebhook: either("SLACK_WEBHOOK"),
		slackToken:   either("SLACK_TOKEN"),
		slackChannel: variable("SLACK_CHANNEL"),
		webhook:      either("WEBHOOK"),
	}
}

func (o Overrides) layer() layer {
	flag := func(name, text string) setting { return setting{text: strings.TrimSpace(text), origin: name} }
	flags := func(name string, texts []string) (list []setting) {
		for _, text := range texts {
			if s := flag(name, text); s.isSet() {
				list = append(list, s)
			}
		}
		return list
	}
	return layer{
		link: link{
			publisher:    secret{value: flag("--publisher", o.Publisher)},
			subscriber:   secret{value: flag("--subscriber", o.Subscriber)},
			subscription: flag("--subscription", o.Subscription),
			stream:       flag("--stream", o.Stream),
			registry:     flag("--registry", o.Registry),
			publications: flags("--publication", o.Publications),
			include:      flags("--include", o.Include),
			exclude:      flags("--exclude", o.Exclude),
			contracts:    flags("--contract", o.Contracts),
		},
		stateDSN:  secret{value: flag("--state-dsn", o.StateDSN)},
		retention: flag("--retention", o.Retention),
		web: webSettings{
			listen:      flag("--listen", o.Listen),
			config:      flag("--web-config", o.WebConfig),
			insecure:    flag("--insecure-listen", o.Insecure),
			externalURL: flag("--external-url", o.ExternalURL),
		},
		signatures: flag("--signatures", o.Signatures),
		runner: contractSettings{
			role:           flag("--contract-role", o.ContractRole),
			timeout:        flag("--contract-timeout", o.ContractTimeout),
			rows:           flag("--contract-rows", o.ContractRows),
			schedule:       flag("--contract-schedule", o.ContractSchedule),
			shadowSchedule: flag("--shadow-schedule", o.ShadowSchedule),
		},
		schedule:      flag("--schedule", o.Schedule),
		probeInterval: flag("--probe-interval", o.ProbeInterval),
		grace:         flag("--grace", o.Grace),
		remind:        flag("--remind", o.Remind),
		stateDir:      flag("--state-dir", o.StateDir),
		rows: rowSettings{
			schedule:  flag("--rows-schedule", o.RowsSchedule),
			budget:    flag("--rows-budget", o.RowsBudget),
			triggered: flag("--rows-triggered", o.RowsTriggered),
		},
	}
}

func (l *loader) optionalPath(s setting) string {
	if s.isSet() {
		return l.path(s)
	}
	return ""
}

func (l *loader) stateDir(s setting) string {
	if s.isSet() {
		return l.path(s)
	}
	// The XDG specification has a relative path ignored.
	if base := l.getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "schemalag")
	}
	if home := l.getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".local", "state", "schemalag")
	}
	return ""
}

func parseProbeInterval(text string) (time.Duration, error) {
	d, err := ParseDuration(text)
	if err == nil && d < minProbeInterval {
		err = fmt.Errorf("%q is shorter than the least interval, %s", text, minProbeInterval)
	}
	return d, err
}

func parseStream(text string) (Stream, error) {
	switch on, err := parseSwitch(text); {
	case strings.EqualFold(text, "auto"):
		return StreamAuto, nil
	case err != nil:
		return "", fmt.Errorf("%q is not auto, on or off", text)
	case on:
		return StreamOn, nil
	}
	return StreamOff, nil
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes":
		return true, nil
	case "off", "false", "no":
		return false, nil
	}
	return false, fmt.Errorf("%q is not on or off", text)
}
