package oracle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
)

// follow waits for the subscription to get past a mutation, and reads it back.
// moot is set if nothing is left of it to read.
func (s *Session) follow(ctx context.Context, m *Mutation) (a Answer, moot bool, err error) {
	var t tally
	passed, err := s.await(ctx, func() bool { return s.passed(m.LSN) })
	if !passed {
		t.await("it still waits, as %s", s.behind())
	}
	for i := 0; passed && err == nil && i < len(m.Tables); i++ {
		err = s.followIn(ctx, m, m.Tables[i], &t)
	}
	a = s.grade(&t, fmt.Sprintf("Transaction %d", m.XID))
	if a.Transaction = &m.Transaction; a.Lost != "" {
		a.Lost = fmt.Sprintf("Transaction %d (LSN %s) had %s. %s", m.XID, m.LSN, m.summary(), a.Lost)
	}
	return a, t.crossed == 0 && t.awaited == "" && t.losses == nil, err
}

func (s *Session) followIn(ctx context.Context, m *Mutation, table Table, t *tally) error {
	name := s.nameNow(table)
	mirror, ok := s.mirror(name)
	if !ok {
		s.unmirrored(name, t)
		return nil
	}
	if table.Counts[catalog.Truncate] > 0 {
		// Rows that a TRUNCATE has left behind are all over the table, so a part of it tells.
		if r, err := s.equalRows(ctx, name, t); err != nil {
			return err
		} else if r.Unchecked == "" && !differs(r) {
			t.cross(name, false)
		}
	}
	p, err := s.newPlace(ctx, mirror, table.Keyless)
	if err != nil {
		return err
	}
	var probes []*probe
	for _, row := range table.Rows {
		if probe := p.probeOf(table, row); probe != nil {
			probe.tx, probes = &m.Transaction, append(probes, probe)
		}
	}
	if err := s.readBack(ctx, probes); err != nil {
		return err
	}
	for _, probe := range probes {
		if probe.fate == crossed {
			t.cross(name, probe.byOrigin())
		}
	}
	t.count(p, probes)
	return nil
}

// unmirrored says why a table cannot be read back, unless it is no longer sent.
func (s *Session) unmirrored(name catalog.Name, t *tally) {
	if f := s.trouble(func(f diff.Finding) bool { return f.Object.Table() == name }); f != nil {
		t.await("it cannot be read back while %s stands", describe(*f))
	} else if state := s.subscribed(name); state != "" && state != catalog.SyncReady {
		t.await("%s is still being copied", name)
	}
}

// probeOf puts a row in today's terms. It returns nil if its key is gone.
func (p *place) probeOf(table Table, row Row) *probe {
	now := Row{Operation: row.Operation, Key: map[string]backlog.Value{}, Digests: map[string]string{}}
	var names []string
	for _, c := range table.Columns {
		name := table.nameIn(p.Mirror, c)
		value, inKey := row.Key[c.Name]
		if !slices.Contains(p.Columns, name) {
			if inKey && !table.Keyless {
				return nil
			}
			continue
		}
		if names = append(names, name); inKey {
			now.Key[name] = value
		}
		if sent, ok := row.Digests[c.Name]; ok {
			now.Digests[name] = sent
		}
	}
	return &probe{place: p, Row: now, columns: p.counting(names)}
}

// summary counts the mutation's changes.
func (m *Mutation) summary() string {
	var parts []string
	for _, t := range m.Tables {
		for _, operation := range slices.Sorted(maps.Keys(t.Counts)) {
			parts = append(parts, fmt.Sprintf("%d × %s on %s", t.Counts[operation], strings.ToUpper(string(operation)), t.Name))
		}
	}
	return strings.Join(parts, ", ")
}
