package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/slackmock"
)

const (
	driftSQL = "ALTER TABLE orders ADD COLUMN gift_note text;"
	drifted  = "public.orders.gift_note"
	writeSQL = "INSERT INTO orders (customer_id, sku, gift_note) VALUES (1, 'TEA', 'Enjoy!');"
	readSQL  = "SELECT gift_note FROM orders WHERE id = 3;"
	written  = "Enjoy!"
)

// steps are the story. Each returns one sentence on what it has shown.
var steps = []struct {
	name, title string
	play        func(*story, context.Context) (string, error)
}{
	{"start", "Start two throw-away servers, and replicate a small shop from db1 to db2", (*story).start},
	{"watch", "Start the daemon. So far, all is well", (*story).watch},
	{"drift", "Someone adds a column, on the publisher only", (*story).drift},
	{"halt", "Nobody acts, and an order comes in", (*story).halt},
	{"repair", "Have schemalag plan the repair, and carry it out", (*story).repair},
	{"verify", "A stream that moves is no proof. The order that failed must read back right", (*story).verify},
}

// story is what the steps share.
type story struct {
	*narrator
	keep   bool
	pair   pair
	daemon daemon
}

func (s *story) start(ctx context.Context) (string, error) {
	if err := s.pair.start(ctx, s.keep); err != nil {
		return "", err
	}
	for _, db := range s.pair.both() {
		s.say("%s stands for PostgreSQL %d at %s", db.name, db.Major, db.socketDir())
		s.abbreviate(db.socketDir(), db.name)
	}
	return fmt.Sprintf("A publisher and a subscriber run PostgreSQL %d.", s.pair.pub.Major), nil
}

func (s *story) watch(ctx context.Context) (string, error) {
	if err := s.daemon.start(ctx, s.pair); err != nil {
		return "", err
	}
	s.say("It logs in as an ordinary role that may read and replicate. A local stand-in plays Slack.")
	_, err := s.check(ctx, report.OK)
	return "The schemas are compatible.", err
}

func (s *story) drift(ctx context.Context) (string, error) {
	began := time.Now()
	if err := s.execute(ctx, s.pair.pub, driftSQL); err != nil {
		return "", err
	}
	post, err := s.daemon.message(ctx, drifted, string(diff.Predicted))
	if err != nil {
		return "", err
	}
	delay := time.Since(began).Seconds()
	s.slack(fmt.Sprintf("%.1f s later, before any row is written, Slack says:", delay), post)
	findings, err := s.check(ctx, report.Warning)
	if err != nil {
		return "", err
	}
	if len(findings) != 1 {
		return "", fmt.Errorf("check has %d findings, and should have one", len(findings))
	}
	return fmt.Sprintf("Slack was told of %s %.1f s after the DDL, before any row was written.", drifted, delay), nil
}

func (s *story) halt(ctx context.Context) (string, error) {
	if err := s.execute(ctx, s.pair.pub, writeSQL); err != nil {
		return "", err
	}
	refusal, err := s.pair.sub.awaitError(ctx, "gift_note")
	if err != nil {
		return "", err
	}
	xid, err := s.pair.pub.value(ctx, "SELECT xmin::text FROM orders WHERE id = 3")
	if err != nil {
		return "", err
	}
	s.say("The subscription halts, as predicted. Only the log of %s shows why:", s.pair.sub.name)
	s.quote(refusal)
	post, err := s.daemon.message(ctx, drifted, xid+", at LSN ")
	if err != nil {
		return "", err
	}
	s.slack("The daemon has seen the row in the replication stream, and names its transaction:", post)
	return "The subscription halted, and Slack was told of transaction " + xid + ".", nil
}

func (s *story) execute(ctx context.Context, db *database, sql string) error {
	s.say("%s=# %s", db.name, sql)
	return db.exec(ctx, sql)
}

func (s *story) slack(lead string, post slackmock.Post) {
	s.say("%s", lead)
	s.quote(strings.ReplaceAll(post.Text, "\n\n", "\n"))
}

// check shows what the check command prints, which must have that exit code.
func (s *story) check(ctx context.Context, want report.Code) ([]diff.Finding, error) {
	outcomes := monitor.Check(ctx, s.daemon.config.Pairs, nil)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return outcomes[0].All(), s.show("check", monitor.Report(outcomes, nil, time.Now()), want)
}

// show quotes a command's result, which must have that exit code.
func (s *story) show(command string, result report.Document, want report.Code) error {
	var text strings.Builder
	code, err := report.Printer{Out: &text}.Print(result)
	s.say("$ schemalag %s", command)
	s.quote(text.String())
	if err == nil && code != want {
		err = fmt.Errorf("the exit code of %s is %d, and should be %d", command, code, want)
	}
	return err
}
