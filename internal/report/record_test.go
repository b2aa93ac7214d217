package report

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/record"
	"github.com/schemalag/schemalag/internal/record/recordtest"
)

// course returns an incident after each step from a halt to its proof, and its timeline.
func course(name string) (stages []incident.Incident, events []incident.Event) {
	at := func(minutes time.Duration) time.Time { return noon.UTC().Add(minutes * time.Minute) }
	f := missingColumn(name)
	f.Link, f.Status, f.Transaction = "orders_sub", diff.Reproduced, &diff.Transaction{XID: 771, LSN: 0x16B3748, CommittedAt: at(-1)}
	f.Evidence = []diff.Evidence{
		{Projection: diff.Writer, Source: diff.PublisherCatalog, At: at(0), LSN: 0x16B3900, Fact: "pub sends " + name + " text"},
		{Projection: diff.Environment, Source: diff.SubscriberCatalog, At: at(0), LSN: 0x1A00000, Fact: "public.orders has no column " + name},
		{Projection: diff.Writer, Source: diff.Backlog, At: at(0), LSN: 0x16B3748, Fact: "a waiting change has " + name},
	}
	id := incident.Column{Name: "id", Type: "integer", NotNull: true}
	reader := incident.Projection{Source: diff.SubscriberCatalog, Address: "db2", Database: "shop", At: at(0), LSN: 0x1A00000}
	environment := reader
	reader.Summary = "subscription orders_sub (enabled, owned by postgres) has public.orders as ready"
	environment.Summary, environment.Columns = "public.orders is a table of shop, with replica identity default", []incident.Column{id}
	in := incident.Incident{ID: "9d41c07a5be2f613", Pair: "shop", State: incident.Open, Finding: f, Since: at(0), Scene: incident.Scene{
		Writer: &incident.Projection{
			Source: diff.PublisherCatalog, Address: "db1", Database: "shop", SystemID: "7479000000000000001", At: at(0), LSN: 0x16B3900,
			Summary: "publication pub sends insert, update, delete of public.orders", Columns: []incident.Column{id, {Name: name, Type: "text"}},
		},
		Reader: &reader, Environment: &environment, Publications: []string{"pub"}, Subscription: "orders_sub", Slot: "orders_sub",
	}}
	step := func(more ...incident.Event) { stages, events = append(stages, in), append(events, more...) }
	step(incident.Event{At: at(0), Kind: incident.Began, Note: "halts, reproduced, any_write"})
	contained, _ := in.Contain(incident.Containment{At: at(4), By: "dba", Note: "paused the rollout of " + name})
	step(contained...)
	in.State, in.Ended = incident.Repaired, at(9)
	step(incident.Event{At: at(9), Kind: incident.Repairing, Note: "subscriber: " + f.Repair[0].SQL()}, incident.Event{At: at(9), Kind: incident.Ended, Note: "the finding is gone"})
	step(in.Prove(incident.Proof{Grade: incident.ProvenByOrigin, At: at(10), Detail: "Its row in public.orders reads back right.", Transaction: f.Transaction})...)
	return stages, events
}

func verifiedRecord(name string) Record {
	stages, events := course(name)
	return Record(record.Of(&stages[len(stages)-1], events, nil))
}

func incidentList(name string) Incidents {
	stages, _ := course(name)
	return Incidents{Action: IncidentsListed, Incidents: stages}
}

func TestEveryStatusFitsTheSchema(t *testing.T) {
	stages, _ := course(hostile)
	lost, byHand, dropped, doubt := stages[2], stages[1], stages[0], incident.Incident{State: incident.Open}
	lost.Prove(incident.Proof{Grade: incident.Failed, At: noon, Lost: "1 INSERT"})
	if _, err := byHand.Close(incident.Closure{How: incident.ByHand, At: noon, By: "dba", Reason: "retired"}); err != nil {
		t.Fatal(err)
	}
	dropped.State, doubt.Finding = incident.Dropped, diff.Unreachable("shop", diff.Subscriber, "refused")
	records := []record.Record{
		record.OfHarmless(record.Agreement("orders_sub", object("orders", "")), stages[0].Scene),
		record.OfHarmless(finding("a", diff.Compatible, diff.Predicted), stages[0].Scene),
	}
	for _, in := range append(stages, lost, byHand, dropped, doubt) {
		records = append(records, record.Of(&in, nil, nil))
	}
	var got []string
	for _, r := range records {
		recordtest.Validate(t, []byte(mustRender(t, Record(r), JSON, false, screen{})))
		got = append(got, string(r.Status)+":"+string(r.Oracle.Verdict))
	}
	const want = "NO_DRIFT:not-needed COMPATIBLE:not-needed OPEN:pending CONTAINED:pending REPAIRED_UNPROVEN:pending VERIFIED:passed " +
		"PROOF_FAILED:failed CLOSED_WITHOUT_PROOF:waived NO_LONGER_WATCHED:waived OPEN_BOUNDARY_UNRESOLVED:blocked"
	if strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

// TestRecordSample holds the schema to a sample that must not change once released.
func TestRecordSample(t *testing.T) {
	sample, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	recordtest.Validate(t, sample)
	var r Record
	if err := json.Unmarshal(sample, &r); err != nil || mustRender(t, r, JSON, false, screen{}) != string(sample) {
		t.Errorf("the sample does not survive a round trip: %v", err)
	}
	for _, forgery := range [][2]string{
		{`"proven-by-origin"`, `"rehearsed-only"`}, {`"VERIFIED"`, `"OPEN_BOUNDARY_UNRESOLVED"`}, {`"affected_path"`, `"path"`}, {`"0/16B3900"`, `"later"`},
	} {
		if recordtest.Check([]byte(strings.Replace(string(sample), forgery[0], forgery[1], 1))) == nil {
			t.Errorf("the schema takes %s for %s", forgery[1], forgery[0])
		}
	}
}

func TestIncidentsExitCode(t *testing.T) {
	stages, _ := course("nickname")
	halted, repaired := stages[1], stages[2]
	predicted, doubt, lost := halted, halted, repaired
	predicted.Finding.Status, doubt.Finding.Impact, lost.Proof = diff.Predicted, diff.Open, &incident.Proof{Lost: "1 INSERT"}
	for _, c := range []struct {
		want Code
		of   []incident.Incident
	}{
		{OK, stages[2:]}, {Critical, []incident.Incident{predicted, halted}}, {Critical, []incident.Incident{lost}},
		{Warning, []incident.Incident{predicted, doubt}}, {Unknown, []incident.Incident{repaired, doubt}},
	} {
		if p := (Incidents{Action: IncidentsListed, Incidents: c.of}).page(); p.code != c.want {
			t.Errorf("%s: got %s, want %s", p.headline, p.code, c.want)
		}
	}
	acks := incident.Acks{halted.Finding.ID: incident.NewAck(halted.Finding, "known", "dba", noon, time.Time{})}
	if code := (Incidents{Action: IncidentsListed, Incidents: stages[:1], Acks: acks}).page().code; code != OK {
		t.Errorf("an acknowledged incident gives %s", code)
	}
}
