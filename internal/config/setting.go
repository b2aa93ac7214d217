package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/schemalag/schemalag/internal/textfile"
)

const maxSecretSize = 64 << 10

// setting is a value as it was written, and where. Empty text means unset.
type setting struct {
	text string
	// origin is "file:line: key", a variable or a flag.
	origin string
	// dir is what a relative path starts from; empty for the working directory.
	dir string
}

func (s setting) isSet() bool { return s.text != "" }

// secret is given directly or by the file that holds it.
type secret struct{ value, file setting }

func (s secret) isSet() bool { return s.value.isSet() || s.file.isSet() }

func (s secret) origin() string { return last(s.value, s.file).origin }

// last returns the last of the values that is set.
func last[T interface{ isSet() bool }](values ...T) T {
	var found T
	for _, v := range values {
		if v.isSet() {
			found = v
		}
	}
	return found
}

// layer is what one source says: the file, the environment or the flags.
type layer struct {
	links []link
	// The embedded link is what is said outside any named link.
	link
	schedule, probeInterval, grace, remind, stateDir setting
	slackWebhook, slackToken, webhook                secret
	slackChannel, slackAPI                           setting
	rows                                             rowSettings
	runner                                           contractSettings
	signatures                                       setting
	alertmanager                                     secret
	alertmanagers                                    []setting
	alertmanagerOrigin                               string
	retention                                        setting
	stateDSN                                         secret
	web                                              webSettings
	slackRoutes                                      []route
	// These say where the file has a section for a notifier, if it has one.
	slackOrigin, webhookOrigin string
}

type link struct {
	name                           setting
	publisher, subscriber          secret
	subscription, stream, registry setting
	publications, include, exclude []setting
	contracts                      []setting
}

// looksSecret finds a secret in a place that is not meant for one, from where
// it would get into errors and logs.
var looksSecret = regexp.MustCompile(`(?i)://|password\s*=|\bxox[a-z][-.]`)

// loader keeps the first error, so that its methods can be called in a row.
// After an error their results mean nothing.
type loader struct {
	getenv   func(string) string
	patterns int
	err      error
}

func (l *loader) fail(origin string, err error) {
	if l.err == nil && err != nil {
		l.err = fmt.Errorf("%s: %w", origin, err)
	}
}

// public returns the text of a setting that may be shown.
func (l *loader) public(s setting) string {
	if looksSecret.MatchString(s.text) {
		l.fail(s.origin, errors.New("this looks like a URL or a secret, which does not belong here"))
		return ""
	}
	return s.text
}

// path returns a setting as an absolute path.
func (l *loader) path(s setting) string {
	path := l.public(s)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if l.getenv("HOME") == "" {
			l.fail(s.origin, errors.New("the path starts with ~, but HOME is not set"))
		}
		path = filepath.Join(l.getenv("HOME"), rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.dir, path)
	}
	path, err := filepath.Abs(path)
	l.fail(s.origin, err)
	return path
}

// reveal returns a secret's text, which it reads from its file if need be.
func (l *loader) reveal(s secret) string {
	if !s.file.isSet() {
		return s.value.text
	}
	if s.value.isSet() {
		l.fail(s.file.origin, fmt.Errorf("give this or %s, not both", s.value.origin))
	}
	path := l.path(s.file)
	if l.err != nil {
		return ""
	}
	text, err := textfile.Read(path, maxSecretSize)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	l.fail(s.file.origin, err)
	return text
}

// parsed returns the last of the settings that is set, or else fallback. A
// mistake is an error also in a setting that a later one overrides.
func parsed[T any](l *loader, parse func(string) (T, error), fallback T, settings ...setting) T {
	for _, s := range settings {
		if s.isSet() {
			var err error
			fallback, err = parse(l.public(s))
			l.fail(s.origin, err)
		}
	}
	return fallback
}
