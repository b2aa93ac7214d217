package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"
)

const (
	attemptTimeout = 15 * time.Second
	maxReply       = 1 << 20
	maxReason      = 300
	// maxRetryAfter keeps one absurd header from silencing alerts for good.
	maxRetryAfter = time.Hour
)

// destination is the HTTP client of one notifier, and what its errors must not say.
type destination struct {
	name    string
	secrets *strings.Replacer
	// check, if set, judges the body of a 2xx reply.
	check func(body string) bool
}

func newDestination(name, rawURL string, secrets ...string) (destination, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || strings.ContainsFunc(rawURL, unicode.IsSpace) {
		return destination{}, fmt.Errorf("%s: want one URL that starts with https:// or http://, with no spaces or quotes", name)
	}
	password, _ := u.User.Password()
	secrets = append(secrets, rawURL, u.Host, u.RawQuery, password)
	if u.User != nil {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	if len(u.Path) > 1 {
		secrets = append(secrets, u.Path, u.EscapedPath())
	}
	// A reply may repeat just one part of the URL, decoded or not.
	for part := range strings.FieldsFuncSeq(rawURL, func(r rune) bool { return strings.ContainsRune("/?&=:@#", r) }) {
		if decoded, _ := url.QueryUnescape(part); len(part) >= 8 {
			secrets = append(secrets, part, decoded)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return destination{name: name, secrets: strings.NewReplacer(pairs...)}, nil
}

func (d destination) client() *http.Client { return &http.Client{Transport: d} }

// RoundTrip turns every reply but a success into an [*Error]. So no redirect is
// followed, and slack-go gets no chance to drop the body or misread Retry-After.
func (d destination) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", "schemalag")
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	status := strings.TrimSpace(fmt.Sprintf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	switch code := resp.StatusCode; {
	case code >= 300 && code < 400:
		return nil, &Error{Reason: "answered " + status + "; redirects are not followed, so check the URL", Final: true}
	case code >= 400:
		passing := code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code == http.StatusTooEarly
		reason := strings.TrimSuffix("answered "+status+": "+string(body), ": ")
		return nil, &Error{Reason: reason, Final: !passing, RetryAfter: retryAfter(resp.Header)}
	case err != nil:
		return nil, err
	case d.check != nil && !d.check(string(body)):
		return nil, &Error{Reason: "the answer is not the one expected, so check the URL: " + string(body), Final: true}
	}
	resp.StatusCode, resp.Body = http.StatusOK, io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The receiver's clock is the one that its date refers to.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(date.Sub(now), 0), maxRetryAfter)
}

// notifier makes each send an attempt. Secrets stay in the closure, where
// printing the notifier cannot reach them.
func (d destination) notifier(send sendFunc) Notifier {
	return sendFunc(func(ctx context.Context, m Message, thread Thread) (next Thread, err error) {
		if err = d.attempt(ctx, func(ctx context.Context) error {
			next, err = send(ctx, m, thread)
			return err
		}); err != nil {
			return thread, err
		}
		return next, nil
	})
}

// attempt gives a request what all notifiers share: a time limit, and an
// [*Error] that is one line with no secret.
func (d destination) attempt(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	err := request(ctx)
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		failure = &Error{Reason: networkReason(err)}
	}
	reason := strings.Join(strings.Fields(d.secrets.Replace(failure.Reason)), " ")
	failure.Reason = d.name + ": " + clip(printable(reason), maxReason)
	return failure
}

func (d destination) postJSON(ctx context.Context, url string, body []byte, header http.Header) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(req.Header, header)
	req.Header.Set("Content-Type", "application/json")
	resp, err := d.client().Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

type sendFunc func(context.Context, Message, Thread) (Thread, error)

func (f sendFunc) Send(ctx context.Context, m Message, thread Thread) (Thread, error) {
	return f(ctx, m, thread)
}

func networkReason(err error) string {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if errors.Is(err, context.Canceled) {
		return "interrupted"
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot look up the host: " + dnsErr.Err
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return "no answer in time"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its TLS certificate is not trusted, has expired or is for another host"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection closed before the answer was complete"
	}
	return err.Error()
}
