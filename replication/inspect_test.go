package replication

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/schemalag/schemalag/catalog"
)

func inspectedList(inspect func(*catalog.Shape) Inspector) WatchList {
	return WatchList{Tables: map[catalog.Name]WatchedTable{public("orders"): {Columns: []string{"id", "note"}, Inspect: inspect}}}
}

func longNotes(*catalog.Shape) Inspector {
	tripped := []string{"too long"}
	return func(c catalog.Change) []string {
		if c.New != nil && utf8.RuneCount(c.New[1].Text) > 40 {
			return tripped
		}
		return nil
	}
}

// notesAsKeys trips on each word in a new row's last column.
func notesAsKeys(*catalog.Shape) Inspector {
	return func(c catalog.Change) []string {
		if len(c.New) == 0 {
			return nil
		}
		return strings.Fields(string(c.New[len(c.New)-1].Text))
	}
}

// describe writes a change as "update orders [1 NULL] [2 'a']", with the old row first.
func describe(c catalog.Change) string {
	parts := []string{string(c.Operation), c.Shape.Table.Name}
	for _, row := range [][]catalog.Value{c.Old, c.New} {
		if row == nil {
			continue
		}
		values := make([]string, len(row))
		for i, v := range row {
			switch values[i] = "'" + string(v.Text) + "'"; {
			case v.IsNull():
				values[i] = "NULL"
			case v.Unchanged:
				values[i] = "same"
			}
		}
		parts = append(parts, fmt.Sprint(values))
	}
	if c.With != nil {
		parts = append(parts, fmt.Sprint(c.With))
	}
	return strings.Join(parts, " ")
}

func TestInspectorSeesValues(t *testing.T) {
	db := sharedDB(t)
	db.Exec(t, "ALTER TABLE orders ALTER note SET STORAGE EXTERNAL; INSERT INTO orders VALUES (9, repeat('x', 9000))")
	r := watch(t, testConfig(t, db.DSN("monitor")))
	list := inspectedList(func(*catalog.Shape) Inspector {
		return func(c catalog.Change) []string { return []string{describe(c)} }
	})
	list.Tables[public("marker")] = WatchedTable{Columns: []string{"id"}}
	r.SetWatchList(list)
	db.Exec(t, `INSERT INTO orders VALUES (1, ''), (2, NULL); UPDATE orders SET id = 10 WHERE id = 9;
		DELETE FROM orders WHERE id = 1; TRUNCATE orders, marker`)
	r.want(db,
		"insert orders: insert orders ['1' '']",
		"insert orders: insert orders ['2' NULL]",
		"update orders: update orders ['9' NULL] ['10' same]",
		"delete orders: delete orders ['1' NULL]",
		"truncate orders: truncate orders [public.orders public.marker]")
}

func TestKeysAreReportedOnceAndOnlyAtCommit(t *testing.T) {
	db := sharedDB(t)
	r := watch(t, testConfig(t, db.DSN("monitor")+"&logical_decoding_work_mem=64kB"))
	var shapes atomic.Int64
	list := inspectedList(func(s *catalog.Shape) Inspector { shapes.Add(1); return notesAsKeys(s) })
	r.SetWatchList(list)

	db.Exec(t, "INSERT INTO orders VALUES (1, 'a b'), (2, 'a'); ANALYZE orders; INSERT INTO orders VALUES (3, 'b c')")
	r.want(db, "insert orders: a", "insert orders: b", "insert orders: c")
	if n := shapes.Load(); n != 1 {
		t.Errorf("an inspector was chosen %d times for one shape", n)
	}

	t.Log("transactions so large that they come before they end")
	const bulk = "INSERT INTO orders SELECT n, '%s' FROM generate_series(%d, %[2]d + 2000) n;"
	db.Exec(t, "BEGIN;"+fmt.Sprintf(bulk, "undone", 10_000)+"SELECT pg_sleep(0.1); ROLLBACK;"+
		"BEGIN; INSERT INTO orders VALUES (4, 'kept'); SAVEPOINT s;"+fmt.Sprintf(bulk, "kept undone", 10_000)+"SELECT pg_sleep(0.1); ROLLBACK TO s;"+
		fmt.Sprintf(bulk, "late", 10_000)+"COMMIT")
	r.want(db, "insert orders: kept", "insert orders: late")

	t.Log("a new list, and a new shape that it also lacks a column of")
	r.SetWatchList(list)
	db.Exec(t, "INSERT INTO orders VALUES (5, 'a'); ALTER TABLE orders ADD more text; INSERT INTO orders VALUES (6, '', 'a d')")
	r.want(db, "insert orders: a", "insert orders(more)", "insert orders: d")

	list.Tables[public("orders")] = WatchedTable{Ignored: true, Inspect: notesAsKeys}
	r.SetWatchList(list)
	db.Exec(t, "INSERT INTO orders VALUES (7, '', 'e')")
	r.want(db)
}
