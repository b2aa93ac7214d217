package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	defaultRetention = 90 * day
	minRetention     = time.Hour
)

// Web says where the daemon serves its page and metrics.
type Web struct {
	// Listen is host:port, or empty for nowhere.
	Listen string
	// ConfigFile is the absolute path of the exporter toolkit's web config, or empty.
	ConfigFile string
	// Insecure allows an address other than loopback without TLS and basic auth.
	Insecure bool
	// ExternalURL is where people reach the page, with no slash at its end, or empty.
	ExternalURL string
}

type webSettings struct{ listen, config, insecure, externalURL setting }

func (l *loader) web(file, flag webSettings) Web {
	w := Web{
		Listen:     parsed(l, parseListen, "", file.listen, flag.listen),
		ConfigFile: l.optionalPath(last(file.config, flag.config)),
		Insecure:   parsed(l, parseSwitch, false, file.insecure, flag.insecure),
	}
	if s := last(file.externalURL, flag.externalURL); s.isSet() {
		u, err := url.Parse(s.text)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(s.text, "?# <>|") {
			l.fail(s.origin, errors.New("want an address such as https://schemalag.example.com, with no password and no query"))
		}
		w.ExternalURL = strings.TrimRight(s.text, "/")
	}
	return w
}

func parseListen(text string) (string, error) {
	if on, err := parseSwitch(text); err == nil && !on {
		return "", nil
	}
	_, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", fmt.Errorf("%q is not a host and a port, such as 127.0.0.1:9468", text)
	}
	return text, nil
}

func parseRetention(text string) (time.Duration, error) {
	if strings.EqualFold(text, "forever") || strings.EqualFold(text, "off") {
		return 0, nil
	}
	d, err := ParseDuration(text)
	if err == nil && d < minRetention {
		err = fmt.Errorf("%q is shorter than an hour; to keep everything, write forever", text)
	}
	return d, err
}
