package notify

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// alertLife is how long an alert fires with no word from us. It is long, so that a daemon which is down resolves nothing.
	alertLife = 24 * time.Hour
	// noticeLife is that of an alert that a later message may never end.
	noticeLife = 15 * time.Minute
	// clockSlack dates an ending back, as Alertmanager ignores one that lies in its future.
	clockSlack = 30 * time.Second
	// straggling is how long the other members are waited for once one has answered.
	straggling = time.Second
)

// NewAlertmanager returns a notifier for the members of one Alertmanager cluster.
// It keeps one alert firing for each thread until that is repaired. Digests and
// questions are no reason to page, and are not sent.
func NewAlertmanager(urls ...string) (Refresher, error) {
	var a alertmanager
	for _, url := range urls {
		const path = "/api/v2/alerts"
		d, err := newDestination("Alertmanager", url)
		if err != nil {
			return nil, err
		}
		base, query, _ := strings.Cut(url, "?")
		endpoint := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(base, "/"), path)+path+"?"+query, "?")
		// A mistyped URL can lead to a web page, with status 200.
		d.check = func(body string) bool { return !strings.HasPrefix(strings.TrimSpace(body), "<") }
		a = append(a, func(ctx context.Context, body []byte) error {
			return d.attempt(ctx, func(ctx context.Context) error { return d.postJSON(ctx, endpoint, body, nil) })
		})
	}
	if a == nil {
		return nil, errors.New("no URL of an Alertmanager was given")
	}
	return a, nil
}

// alertmanager posts to each member.
type alertmanager []func(ctx context.Context, body []byte) error

// firing is the content of a [Thread].
type firing struct {
	Version int   `json:"version"`
	Alert   alert `json:"alert"`
	// Findings are the IDs of which one must stand for it to go on.
	Findings []string `json:"findings"`
}

func firingIn(thread Thread) (f firing, ok bool) {
	err := json.Unmarshal([]byte(thread), &f)
	return f, err == nil && f.Version == threadVersion
}

func (a alertmanager) Send(ctx context.Context, m Message, thread Thread) (Thread, error) {
	now := time.Now()
	old, fires := firingIn(thread)
	var alerts []alert
	var next Thread
	switch {
	case m.Kind == Test || m.Kind == Alert && len(m.Items) == 0 && m.Daemon == "":
		alerts = append(alerts, alertOf(m).until(now.Add(noticeLife)))
	case m.Kind == Alert || m.Kind == Reminder:
		f := firing{Version: threadVersion, Alert: alertOf(m)}
		for _, item := range m.Items {
			f.Findings = append(f.Findings, item.ID)
		}
		// A later alert names only what has become worse.
		f.Findings = slices.Compact(slices.Sorted(slices.Values(append(f.Findings, old.Findings...))))
		// Labels are an alert's identity, so they change only if it has become worse.
		switch {
		case fires && (m.Kind == Reminder || old.Alert.asBad(f.Alert)):
			f.Alert.Labels, f.Alert.StartsAt = old.Alert.Labels, old.Alert.StartsAt
		case fires && !maps.Equal(old.Alert.Labels, f.Alert.Labels):
			alerts = append(alerts, old.Alert.ended(now))
		}
		text, _ := json.Marshal(f) // its types cannot fail
		life := alertLife
		if m.Daemon != "" {
			life = noticeLife // its sender repeats it, and cannot end it after a restart
		}
		alerts, next = append(alerts, f.Alert.until(now.Add(life))), Thread(text)
	case fires && (m.Kind.Final() || m.Kind == Repaired):
		alerts = append(alerts, old.Alert.ended(now))
	default:
		return thread, nil
	}
	if err := a.post(ctx, alerts); err != nil {
		return thread, err
	}
	return next, nil
}

func (a alertmanager) Refresh(ctx context.Context, threads []Thread, stands func(finding string) bool) (over []int, err error) {
	now := time.Now()
	var alerts []alert
	for i, thread := range threads {
		switch f, ok := firingIn(thread); {
		case !ok:
		case slices.ContainsFunc(f.Findings, stands):
			alerts = append(alerts, f.Alert.until(now.Add(alertLife)))
		default:
			alerts, over = append(alerts, f.Alert.ended(now)), append(over, i)
		}
	}
	if len(alerts) > 0 {
		err = a.post(ctx, alerts)
	}
	if err != nil {
		return nil, err
	}
	return over, nil
}

// post succeeds if one member has taken the alerts. Its failure is final only if all of theirs are.
func (a alertmanager) post(ctx context.Context, alerts []alert) error {
	body, _ := json.Marshal(alerts) // its types cannot fail
	errs := make([]error, len(a))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var members sync.WaitGroup
	for i, post := range a {
		members.Go(func() {
			if errs[i] = post(ctx, body); errs[i] == nil {
				time.AfterFunc(straggling, cancel)
			}
		})
	}
	members.Wait()
	if slices.Contains(errs, nil) {
		return nil
	}
	passing := slices.IndexFunc(errs, func(err error) bool { failure, _ := errors.AsType[*Error](err); return !failure.Final })
	return errs[max(passing, 0)]
}
