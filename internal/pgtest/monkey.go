package pgtest

import (
	"cmp"
	_ "embed"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

//go:embed monkey.txt
var monkeyDDL string

var (
	ddlLine     = regexp.MustCompile(`(?m)^(?:(\d+): )?([A-Z].*)$`)
	placeholder = regexp.MustCompile(`\{[a-z]*\}`)
)

// Monkey runs random DDL on a few names, so that the statements meet. It makes
// roles, so it needs a server of its own.
type Monkey struct {
	*rand.Rand
	t     testing.TB
	kinds []string
}

// NewMonkey returns a monkey with the kinds of DDL that a major version has.
func NewMonkey(t testing.TB, seed uint64, major int) *Monkey {
	m := &Monkey{Rand: rand.New(rand.NewPCG(seed, 0)), t: t}
	for _, line := range ddlLine.FindAllStringSubmatch(monkeyDDL, -1) {
		if since, _ := strconv.Atoi(line[1]); since <= major {
			m.kinds = append(m.kinds, line[2])
		}
	}
	return m
}

// Connect returns a superuser's connection that finds what the monkey makes.
func (m *Monkey) Connect(db *DB) *pgx.Conn {
	conn := db.Connect(m.t, "postgres")
	m.Must(conn, "SET search_path = public, s0, s1, s2")
	return conn
}

// Kinds returns the kinds of statement that begin with prefix, in a new order.
func (m *Monkey) Kinds(prefix string) []string {
	kinds := slices.DeleteFunc(slices.Clone(m.kinds), func(kind string) bool { return !strings.HasPrefix(kind, prefix) })
	m.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	return kinds
}

// Try draws names for a kind of statement until the server accepts it, and
// returns the statement. It gives up after a while, and then returns "".
func (m *Monkey) Try(conn *pgx.Conn, kind string) string {
	for range 25 {
		sql := placeholder.ReplaceAllStringFunc(kind, func(p string) string {
			return p[1:len(p)-1] + strconv.Itoa(m.IntN(cmp.Or(map[string]int{"{t}": 8, "{c}": 6}[p], 3)))
		})
		if m.Run(conn, sql) {
			return sql
		}
	}
	return ""
}

// Run reports whether the server accepts a statement. An open transaction goes on either way.
func (m *Monkey) Run(conn *pgx.Conn, sql string) bool {
	inTransaction := conn.PgConn().TxStatus() != 'I'
	if inTransaction {
		sql = "SAVEPOINT attempt;" + sql
	}
	err := conn.PgConn().Exec(m.t.Context(), sql).Close()
	if err != nil && inTransaction {
		m.Must(conn, "ROLLBACK TO attempt")
	}
	return err == nil
}

// Must runs a statement that cannot fail.
func (m *Monkey) Must(conn *pgx.Conn, sql string) {
	if err := conn.PgConn().Exec(m.t.Context(), sql).Close(); err != nil {
		m.t.Fatal(sql, err)
	}
}
