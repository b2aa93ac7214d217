package twin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/ident"
)

// Rows chooses what a stage holds. What is said of a partitioned table holds for
// its partitions. The zero value gives each table its sample, or else made-up rows.
type Rows struct {
	NoMadeUp, NoSample func(catalog.Name) bool
	// Quiet has the tables whose writes would halt the link. Their rows do not cross
	// the stream: the subscriber gets those that fit directly.
	Quiet []catalog.Name
}

// Stage is a pair of databases with rows and running subscriptions. Write may be
// called while another method runs.
type Stage struct {
	twin     *Twin
	pub, sub *database
	pair     config.Pair
	// private is set where errors must not quote values.
	private bool

	running, writing sync.Mutex
	desk             desk
}

// database is one side of a stage.
type database struct {
	*host
	// keeper is our superuser's session, and lent the caller's.
	keeper, lent, writer *pgx.Conn
	session              *migrator
	madeUp               map[catalog.Name]bool
	// barren has the tables for which no row could be made up.
	barren []catalog.Name
}

// Deal returns a fresh stage on which all rows have arrived, and ends the one
// before it. A table whose rows halt a link becomes quiet, whatever rows says.
func (t *Twin) Deal(ctx context.Context, rows Rows) (*Stage, error) {
	const singly = 2 // how often one table is silenced before all are
	for try := 0; ; try++ {
		if err := t.strike(ctx); err != nil {
			return nil, fmt.Errorf("clear the twin: %w", err)
		}
		t.stage = t.newStage()
		halt, err := t.stage.set(ctx, rows)
		switch {
		case err != nil:
			return nil, fmt.Errorf("set the twin up: %w", err)
		case halt == nil || try > singly:
			return t.stage, t.stage.disableAsInProduction(ctx)
		}
		culprit := slices.IndexFunc(t.pub.template.Tables, func(table *catalog.Table) bool {
			return !t.quiet[table.Name] && halt.mentions(table.Name)
		})
		for i, table := range t.pub.template.Tables {
			if i == culprit || culprit < 0 || try == singly {
				t.quiet[table.Name] = true
			}
		}
		if culprit < 0 {
			try = singly
		}
	}
}

func (t *Twin) newStage() *Stage {
	return &Stage{
		twin: t, private: t.blueprint.Sampled() && !t.options.ShowValues,
		desk: desk{inventors: map[catalog.Name]*inventor{}},
		pub:  &database{host: t.pub, madeUp: map[catalog.Name]bool{}},
		sub:  &database{host: t.sub, madeUp: map[catalog.Name]bool{}},
	}
}

func (s *Stage) set(ctx context.Context, rows Rows) (*halt, error) {
	b := s.twin.blueprint
	s.pair = config.Pair{Name: b.Pair, Filter: b.Filter, Stream: config.StreamOff}
	if err := atOnce(ctx, []*database{s.pub, s.sub}, (*database).open); err != nil {
		return nil, err
	}
	var err error
	if s.pair.Publisher, err = s.pub.address(); err != nil {
		return nil, err
	}
	if s.pair.Subscriber, err = s.sub.address(); err != nil {
		return nil, err
	}
	streamed, err := s.loadDirectly(ctx, rows)
	if err != nil {
		return nil, err
	}
	if err := s.subscribe(ctx); err != nil {
		return nil, err
	}
	for _, table := range streamed {
		if _, err := s.pub.fill(ctx, table, rows); err != nil {
			return nil, err
		}
	}
	return s.settle(ctx)
}

func (d *database) address() (dsn.DSN, error) {
	return dsn.Parse(d.server.DSN(d.site.Database.Name, d.admin))
}

// writing pins the form of values to that of a sample.
var writing = map[string]string{
	"timezone": "UTC", "datestyle": "ISO", "intervalstyle": "postgres", "statement_timeout": "10s", "default_transaction_read_only": "off",
}

func (d *database) open(ctx context.Context) (err error) {
	name := d.site.Database.Name
	if err := do(ctx, d.home, fmt.Sprintf("CREATE DATABASE %s TEMPLATE %s OWNER %s%s",
		ident.Quote(name), templateDB, ident.Quote(d.site.Database.Owner), d.byFileCopy())); err != nil {
		return err
	}
	if d.keeper, err = d.connect(ctx, name, d.admin, housekeeping); err != nil {
		return err
	}
	if d.lent, err = d.connect(ctx, name, d.admin, nil); err != nil {
		return err
	}
	if d.writer, err = d.connect(ctx, name, writerRole, writing); err != nil {
		return err
	}
	conn, err := d.connect(ctx, name, migratorRole, nil)
	if err == nil {
		d.session = &migrator{d.host, conn}
	}
	return err
}

func (s *Stage) hangUp() {
	for _, d := range []*database{s.pub, s.sub} {
		conns := []*pgx.Conn{d.keeper, d.lent, d.writer}
		if d.session != nil {
			conns = append(conns, d.session.conn)
		}
		for _, conn := range conns {
			if conn != nil {
				conn.Close(context.Background())
			}
		}
	}
}

// strike removes the last stage's databases, and what it has done to roles.
func (t *Twin) strike(ctx context.Context) error {
	if t.stage != nil {
		t.stage.hangUp()
	}
	if err := atOnce(ctx, t.hosts(), (*host).goHome); err != nil {
		return err
	}
	if err := t.sub.unsubscribe(ctx); err != nil {
		return err
	}
	return atOnce(ctx, t.hosts(), func(h *host, ctx context.Context) error {
		name := h.site.Database.Name
		if t.stage == nil && name != "postgres" && !strings.HasPrefix(name, "template") {
			return nil
		}
		// DROP DATABASE would wait for sessions too, but in steps of 100 ms.
		if err := poll(ctx, "its sessions to end", func() (gone bool, err error) {
			err = h.home.QueryRow(ctx, script("evict", nil), name).Scan(&gone)
			return gone, err
		}); err != nil {
			return err
		}
		if err := do(ctx, h.home, "UPDATE pg_catalog.pg_database SET datistemplate = false WHERE datname = "+ident.Literal(name),
			"DROP DATABASE IF EXISTS "+ident.Quote(name)+" WITH (FORCE)"); err != nil {
			return err
		}
		return h.resetRoles(ctx)
	})
}

func (s *Stage) database(side diff.Side) *database {
	if side == diff.Publisher {
		return s.pub
	}
	return s.sub
}

// Pair returns the stage's databases, as the superuser.
func (s *Stage) Pair() config.Pair { return s.pair }

// Admin returns a session of the superuser that nothing else uses. The stage closes it.
func (s *Stage) Admin(side diff.Side) *pgx.Conn { return s.database(side).lent }

// MadeUp reports whether Deal has put made-up rows into a table or its partitions, on either side.
func (s *Stage) MadeUp(table catalog.Name) bool { return s.pub.madeUp[table] || s.sub.madeUp[table] }

// Barren returns the tables that are empty because no made-up row was accepted.
func (s *Stage) Barren() []catalog.Name { return slices.Concat(s.pub.barren, s.sub.barren) }
