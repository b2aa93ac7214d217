package twin

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgerr"
)

// Written is what [Stage.Write] has done.
type Written struct {
	// Rows counts the rows that were inserted, updated and deleted.
	Rows int
	// Refused is PostgreSQL's refusal for want of a fitting replica identity.
	Refused string
}

// desk is what Write keeps between calls.
type desk struct {
	mark      catalog.Mark
	snap      *catalog.Snapshot
	inventors map[catalog.Name]*inventor
}

// Write changes a table on the publisher, or each of its partitions, in a transaction
// for each row. It updates the last row, inserts a made-up one that fits the table as
// it is now, and deletes the last; with both Insert and Delete it inserts two. It never
// truncates. A row that the table does not take is no error, and is not counted.
func (s *Stage) Write(ctx context.Context, table *catalog.Table, ops catalog.Operations) (Written, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := ctx.Err(); err != nil {
		return Written{}, err
	}
	// The end of ctx must not end the session. The server limits each statement.
	ctx = context.WithoutCancel(ctx)
	if err := s.look(ctx); err != nil {
		return Written{}, err
	}
	var written Written
	for _, leaf := range s.desk.snap.Tables {
		if leaf.Kind != catalog.OrdinaryTable || !slices.ContainsFunc(slices.Collect(lineage(s.desk.snap, leaf)), func(t *catalog.Table) bool { return t.Name == table.Name }) {
			continue
		}
		for _, choices := range s.inventor(leaf).writes(ops) {
			if err := s.writeOne(ctx, choices, &written); err != nil {
				return written, err
			}
		}
	}
	return written, nil
}

// look reads the publisher's catalog again if it has changed.
func (s *Stage) look(ctx context.Context) error {
	mark, err := catalog.Probe(ctx, s.pub.writer, s.desk.mark)
	if err != nil {
		return err
	}
	if s.desk.snap == nil || mark.Differs(s.desk.mark) {
		snap, err := readCatalog(ctx, s.pub.writer)
		if err != nil {
			return err
		}
		s.desk.snap = snap
		for e := range snap.Exprs() {
			if e.SQL == "" { // Its table is locked, so the next call looks again.
				mark = catalog.Mark{}
			}
		}
	}
	s.desk.mark = mark
	return nil
}

func (s *Stage) inventor(table *catalog.Table) *inventor {
	old := s.desk.inventors[table.Name]
	if old != nil && old.snap == s.desk.snap {
		return old
	}
	v := newInventor(s.desk.snap, table)
	if old != nil {
		v.progress = old.progress
	} else {
		v.rows(madeUpRows) // those that Deal may have loaded
	}
	s.desk.inventors[table.Name] = v
	return v
}

// choices are ways to make one write, of which the first that works counts.
type choices []func() string

func (v *inventor) writes(ops catalog.Operations) []choices {
	name := v.table.Name
	last := fmt.Sprintf("WHERE ctid = (SELECT pg_catalog.max(ctid) FROM ONLY %s)", name)
	full := func() string { return v.rows(1).insertion() }
	sparse := func() string { return v.rows(1).only(needed(v.snap, v.table)).insertion() }
	var writes []choices
	if ops.Update {
		var ways choices
		for _, assignment := range v.assignments() {
			ways = append(ways, func() string { return fmt.Sprintf("UPDATE ONLY %s SET %s %s", name, assignment, last) })
		}
		writes = append(writes, ways)
	}
	if ops.Insert {
		writes = append(writes, choices{full, full, sparse})
	}
	if ops.Insert && ops.Delete {
		writes = append(writes, choices{full, full, sparse})
	}
	if ops.Delete {
		writes = append(writes, choices{func() string { return fmt.Sprintf("DELETE FROM ONLY %s %s", name, last) }})
	}
	return writes
}

// assignments returns one that changes a free column, if there is one, and one that changes nothing.
func (v *inventor) assignments() (all []string) {
	var same string
	for _, c := range v.table.Columns {
		if c.Computed() || c.Generated == catalog.IdentityAlways {
			continue
		}
		name := ident.Quote(c.Name)
		same = name + " = " + name
		if value := plainValue(v.snap, c.Type, v.next+v.offset(&c)); all == nil && value != nil && !v.isKey(c.Name) && !slices.Contains(v.bound, c.Name) {
			all = append(all, name+" = "+literal(value))
			v.next++
		}
	}
	if same == "" && len(v.table.Columns) > 0 {
		same = ident.Quote(v.table.Columns[0].Name) + " = DEFAULT"
	}
	return append(all, same)
}

func (s *Stage) writeOne(ctx context.Context, ways choices, written *Written) error {
	for _, way := range ways {
		tag, err := s.pub.writer.Exec(ctx, way())
		switch refused := pgerr.Refusal(err); {
		case err == nil:
			written.Rows += int(tag.RowsAffected())
			return nil
		case refused == nil:
			return fmt.Errorf("write to the twin's publisher: %w", err)
		case refused.Routine == "CheckCmdReplicaIdentity":
			if written.Refused == "" {
				written.Refused = refused.Message + when(refused.Detail != "", ": "+refused.Detail)
			}
			return nil
		}
	}
	return nil
}
