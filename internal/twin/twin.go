// Package twin builds a copy of a publisher and a subscriber in the sandbox, on
// which PostgreSQL itself can run a migration.
//
// A [Blueprint] is drawn from live servers or made of dumps, and can be stored as
// a bundle. [Build] starts two servers and restores the schemas into a template
// on each. [Twin.Deal] copies the templates, subscribes and loads rows, as often
// as a fresh [Stage] is needed.
//
// Whatever a user wrote runs without superuser rights, unless [Options] say
// otherwise. docs/twin.md says what that keeps out, and what it does not.
package twin

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// The SQLSTATEs that are told apart.
const (
	featureNotSupported   = "0A000"
	insufficientPrivilege = "42501"
	undefinedObject       = "42704"
	duplicateSchema       = "42P06"
	lockNotAvailable      = "55P03"
	queryCanceled         = "57014"
)

// Options say how a twin runs what users wrote.
type Options struct {
	// Superuser gives schemas and migrations a superuser's rights.
	Superuser bool
	// ShowValues leaves sampled values in PostgreSQL's errors.
	ShowValues bool
	// StatementLimit is how long a statement may take. The default is a minute.
	StatementLimit time.Duration
}

// Twin is two servers with the schemas of a blueprint. It is not safe for concurrent use.
type Twin struct {
	blueprint Blueprint
	options   Options
	pub, sub  *host
	links     []Link
	// quiet has the tables whose rows were found not to reach the subscriber.
	quiet map[catalog.Name]bool
	stage *Stage
}

// Build starts the servers and restores the schemas. The error is an
// [*Unbuildable] where this machine lacks something.
func Build(ctx context.Context, b Blueprint, options Options) (*Twin, error) {
	if err := b.validate(); err != nil {
		return nil, err
	}
	if options.StatementLimit == 0 {
		options.StatementLimit = time.Minute
	}
	// No statement that was written beforehand can name the superuser.
	admin := "schemalag_" + strings.ToLower(rand.Text()[:10])
	t := &Twin{
		blueprint: b, options: options, quiet: map[catalog.Name]bool{},
		pub: &host{side: diff.Publisher, site: b.Publisher, other: b.Subscriber, admin: admin, options: options},
		sub: &host{side: diff.Subscriber, site: b.Subscriber, other: b.Publisher, admin: admin, options: options},
	}
	err := atOnce(ctx, t.hosts(), func(h *host, ctx context.Context) error { return h.start(ctx, len(b.Links)) })
	if err == nil {
		err = atOnce(ctx, t.hosts(), func(h *host, ctx context.Context) error { return h.furnish(ctx, b.Links, t.conninfo()) })
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	t.resolveLinks()
	return t, nil
}

func (t *Twin) hosts() []*host { return []*host{t.pub, t.sub} }

// conninfo is the one connection string that a twin's subscription may have.
func (t *Twin) conninfo() string { return t.pub.server.DSN(t.pub.site.Database.Name, t.pub.admin) }

// resolveLinks gives the fresh links their tables, and notes the tables whose
// inserts cannot arrive.
func (t *Twin) resolveLinks() {
	t.links = slices.Clone(t.blueprint.Links)
	for i := range t.links {
		link := &t.links[i]
		sent := diff.Link{Pair: diff.Pair{Publisher: t.pub.template, Publications: link.Publications}}.Sent()
		for _, name := range slices.SortedFunc(maps.Keys(sent), catalog.Name.Compare) {
			target := t.sub.template.Table(name)
			present := target != nil && target.IsTable()
			if link.Fresh && present {
				link.Tables = append(slices.Clip(link.Tables), name)
			}
			if !present || !sent[name].Operations.Insert {
				t.quiet[name] = true
			}
		}
	}
}

// Notes returns the remarks that leave a verdict alone.
func (t *Twin) Notes() []string { return slices.Concat(t.blueprint.Notes, t.pub.notes, t.sub.notes) }

// Doubts returns what a dump cannot show and what could not be restored.
func (t *Twin) Doubts() []Doubt { return slices.Concat(t.blueprint.Doubts, t.pub.doubts, t.sub.doubts) }

// Close ends the servers and deletes their files.
func (t *Twin) Close() error {
	if t.stage != nil {
		t.stage.hangUp()
	}
	return atOnce(context.Background(), t.hosts(), (*host).stop)
}
