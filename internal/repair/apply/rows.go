package apply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/rows"
	"github.com/schemalag/schemalag/replication"
)

// present returns the link as the steps so far have left it.
func (s *site) present(ctx context.Context) (diff.Link, error) {
	file, err := s.read(ctx)
	if err != nil {
		return diff.Link{}, err
	}
	link := diff.Link{Pair: s.link.Pair, Reader: file.Subscriber.Subscription(s.link.Reader.Name)}
	if link.Publisher, link.Subscriber, link.Include = file.Publisher, file.Subscriber, nil; link.Reader == nil {
		return link, ErrChanged
	}
	if seal := sealOf(file); s.seal == "" {
		s.seal = seal
	}
	return link, nil
}

// backfill mends each replicated table that holds rows of the step's table.
func (p *pass) backfill(ctx context.Context, site *site, step repair.Step) (detail string, err error) {
	link, err := site.present(ctx)
	if err != nil {
		return "", err
	}
	var total rows.Mended
	object, table := step.Do.Object, step.Do.Object.Table()
	for _, m := range link.Mirrors() {
		job := rows.Mending{Table: m.To.Name}
		if object.Column != "" {
			job.Columns = []string{object.Column}
		}
		below := repair.Within(link.Subscriber, m.To.Name, table) && (object.Column != "" || m.To.Name == table || !m.To.PartitionOf.IsZero())
		above := m.To.PartitionKey != nil && repair.Within(link.Subscriber, table, m.To.Name) ||
			m.From.PartitionKey != nil && repair.Within(link.Publisher, table, m.From.Name)
		if !table.IsZero() && !below && !above || object.Column != "" && (!slices.Contains(m.Columns, object.Column) || m.To.Column(object.Column).Computed()) {
			continue
		}
		mended, err := p.mend(ctx, site, link, object, job)
		total = rows.Mended{Inserted: total.Inserted + mended.Inserted, Updated: total.Updated + mended.Updated, Deleted: total.Deleted + mended.Deleted}
		if err != nil {
			return "", err
		}
		if step.Recopy {
			p.mind(monitor.Recopied(ctx, site.outcome, p.State, link.Title(), m.To.Name))
		}
	}
	if step.Recopy {
		p.mind(monitor.Recopied(ctx, site.outcome, p.State, link.Title(), table))
	}
	site.journal.Filled = slices.DeleteFunc(site.journal.Filled, func(f filled) bool { return f.Step == object })
	return fmt.Sprintf("%s inserted, %d updated, %d deleted", english.Plural(int(total.Inserted), "row", ""), total.Updated, total.Deleted), nil
}

// mend goes on from where the journal says that an earlier run stopped.
func (p *pass) mend(ctx context.Context, site *site, link diff.Link, step diff.Object, job rows.Mending) (rows.Mended, error) {
	pub, sub, err := site.both(ctx)
	if err != nil {
		return rows.Mended{}, err
	}
	j := site.journal
	at := slices.IndexFunc(j.Filled, func(f filled) bool { return f.Step == step && f.Table == job.Table })
	if at < 0 {
		at, j.Filled = len(j.Filled), append(j.Filled, filled{Step: step, Table: job.Table})
	} else if job.From = j.Filled[at].Position; job.From != nil {
		p.say("%s: going on with %s from where an earlier run stopped", link.Title(), job.Table)
	}
	job.Checkpoint = func(position []byte) error {
		j.Filled[at].Position = position
		return j.write()
	}
	if p.Hazardous {
		job.Save = j
	}
	if p.Progress != nil {
		job.Progress = func(done, total int64) { p.Progress(job.Table.String(), done, total) }
	}
	mended, err := rows.Mend(ctx, link, pub, sub, job)
	switch {
	case err == nil || pub.IsClosed() || sub.IsClosed():
	case errors.Is(err, rows.ErrNotCatchingUp):
		err = errStalled
	case errors.Is(err, rows.ErrDestructive):
		err = refused{fmt.Errorf("rows of %s would be deleted or overwritten, which takes --allow-destructive", job.Table)}
	default:
		err = refused{err}
	}
	return mended, err
}

// backlog returns the way to what waits for the subscription now.
func (s *site) backlog(ctx context.Context) (source backlog.Source, err error) {
	if source.Link, err = s.present(ctx); err != nil {
		return source, err
	}
	s.seal = ""
	config, err := s.pair.Publisher.Config()
	if err != nil {
		return source, err
	}
	source.Replication, source.Result = &config.Config, s.link.Result
	source.Result.Risks = nil // they are of an older catalog
	if source.Publisher, source.Subscriber, err = s.both(ctx); err == nil {
		source.Reading, err = replication.Sample(ctx, source.Publisher, source.Subscriber, source.Link.Reader.Name, source.Link.Reader.Slot)
	}
	return source, err
}

// deleteConflicts clears the way for all of the backlog that can be read at once.
func (p *pass) deleteConflicts(ctx context.Context, site *site, step repair.Step) (detail string, err error) {
	source, err := site.backlog(ctx)
	if err != nil {
		return "", err
	}
	var found []peek.Blockers
	_, err = backlog.Scan(ctx, source, backlog.Options{
		Transaction: func(*backlog.Transaction) error { return nil },
		Blocked: func(table catalog.Name, b peek.Blockers) {
			if table != step.Do.Object.Table() || len(b.Rows) == 0 {
				return
			}
			if i := slices.IndexFunc(found, func(f peek.Blockers) bool { return f.Table == b.Table && f.Condition == b.Condition }); i >= 0 {
				found[i].Rows, found[i].Leading = append(found[i].Rows, b.Rows...), append(found[i].Leading, b.Leading...)
			} else {
				found = append(found, b)
			}
		},
	})
	if obstacle := backlog.Obstacle(source, err); obstacle != "" {
		return "", refused{errors.New(obstacle)}
	}
	var deleted int64
	for _, b := range found {
		if err == nil {
			var n int64
			if n, err = rows.Remove(ctx, source.Subscriber, rows.ActorOf(source.Link, b.Table), site.journal, b.Condition, b.Rows, b.Leading); err != nil && !source.Subscriber.IsClosed() {
				err = refused{err}
			}
			deleted += n
		}
	}
	return "saved and deleted " + english.Plural(int(deleted), "row", ""), err
}

// keepBacklog saves the changes that are passed over once the group's tables have left the subscription.
func (p *pass) keepBacklog(ctx context.Context, site *site, group []repair.Step) error {
	source, err := site.backlog(ctx)
	if err != nil {
		return err
	}
	var tables []catalog.Name
	for _, step := range group {
		tables = append(tables, step.Do.Object.Table())
	}
	path := filepath.Join(site.journal.dir, stamped("backlog"))
	if err = os.MkdirAll(site.journal.dir, 0o700); err == nil {
		err = backlog.Keep(ctx, source, tables, path)
	}
	if err != nil {
		return refused{fmt.Errorf("the changes that wait could not be saved: %w", err)}
	}
	site.journal.files = append(site.journal.files, path)
	return nil
}
