package notify_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/notify"
)

func wantFiring(t *testing.T, am pgtest.Alertmanager, want string) {
	t.Helper()
	var got []string
	for _, a := range am.Firing() {
		got = append(got, fmt.Sprint(a.Labels["alertname"], " ", a.Labels["severity"]))
	}
	if slices.Sort(got); strings.Join(got, ", ") != want {
		t.Fatalf("firing: %q, want %q", got, want)
	}
}

func TestAlertmanagerFollowsAThread(t *testing.T) {
	am := pgtest.StartAlertmanager(t)
	down := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	n := must(notify.NewAlertmanager(down, am.URL+"/"))
	var thread notify.Thread
	for _, step := range []struct {
		kind         notify.Kind
		status, want string
	}{
		{notify.Digest, "predicted", ""},
		{notify.Question, "", ""},
		{notify.Alert, "predicted", "SchemalagFinding warning"},
		{notify.Reminder, "predicted", "SchemalagFinding warning"},
		{notify.Alert, "reproduced", "SchemalagFinding critical"},
		{notify.Alert, "predicted", "SchemalagFinding critical"},
		{notify.Contained, "reproduced", "SchemalagFinding critical"},
		{notify.Repaired, "reproduced", ""},
		{notify.Alert, "reproduced", "SchemalagFinding critical"},
		{notify.Verified, "reproduced", ""},
		{notify.Test, "predicted", "SchemalagTest info"},
	} {
		m := message(step.kind)
		m.Items[0].Status, m.Items[0].Object = step.status, "public.\"a\nb\x1b\xff\""
		m.URL = "http://localhost/incidents/1"
		thread = must(n.Send(t.Context(), m, thread))
		wantFiring(t, am, step.want)
	}
	if a := am.Firing()[0]; a.Labels["link"] != "example_sub" || a.GeneratorURL == "" || !strings.Contains(a.Annotations["description"], "1. subscriber  ALTER TABLE") || thread != "" {
		t.Errorf("got %+v, and the thread %q", a, thread)
	}
}

func TestAlertmanagerIsToldAgain(t *testing.T) {
	first, restarted := pgtest.StartAlertmanager(t), pgtest.StartAlertmanager(t)
	threads := []notify.Thread{"not ours", must(must(notify.NewAlertmanager(first.URL+"/api/v2/alerts")).Send(t.Context(), message(notify.Alert), ""))}
	worse := message(notify.Alert)
	worse.Items[0].ID = "another of the thread"
	threads[1] = must(must(notify.NewAlertmanager(first.URL)).Send(t.Context(), worse, threads[1]))
	n := must(notify.NewAlertmanager(restarted.URL))
	if over := must(n.Refresh(t.Context(), threads, func(id string) bool { return id == "example" })); over != nil {
		t.Errorf("these are over: %v", over)
	}
	wantFiring(t, restarted, "SchemalagFinding warning")
	if over := must(n.Refresh(t.Context(), threads, func(string) bool { return false })); !slices.Equal(over, []int{1}) {
		t.Errorf("these are over: %v", over)
	}
	wantFiring(t, restarted, "")
}

func TestAlertmanagerKeepsDaemonsApart(t *testing.T) {
	am := pgtest.StartAlertmanager(t)
	n := must(notify.NewAlertmanager(am.URL))
	say := func(kind notify.Kind, daemon string, thread notify.Thread) notify.Thread {
		return must(n.Send(t.Context(), notify.Message{Kind: kind, Daemon: daemon, Headline: "no state"}, thread))
	}
	say(notify.Alert, "one", "")
	repeated := say(notify.Alert, "two", say(notify.Alert, "two", ""))
	wantFiring(t, am, "SchemalagCannotAlert critical, SchemalagCannotAlert critical")
	say(notify.Resolved, "two", repeated)
	wantFiring(t, am, "SchemalagCannotAlert critical")
}
