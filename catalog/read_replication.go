package catalog

import (
	"errors"

	"github.com/jackc/pgx/v5/pgtype"
)

var syncStates = map[byte]SyncState{
	'i': SyncWaiting, 'd': SyncCopying, 'f': SyncCopied, 's': SyncSynchronized, 'r': SyncReady,
}

func (r *reader) publications() error {
	var p Publication
	var oid OID
	var schemas []OID
	byOID := map[OID]*Publication{}
	ops := &p.Operations
	err := r.each("publications", []any{
		&oid, &p.Name, &p.AllTables, &p.ViaRoot, &p.Generated, &ops.Insert, &ops.Update, &ops.Delete, &ops.Truncate, &schemas,
	}, func() {
		pub := p
		for _, schema := range schemas {
			pub.Schemas = append(pub.Schemas, r.schemas[schema])
		}
		byOID[oid] = &pub
		r.snap.Publications = append(r.snap.Publications, &pub)
	})
	if err != nil {
		return err
	}
	var row, table OID
	var numbers []int16
	var filter pgtype.DriverBytes
	return r.each("published_tables", []any{&row, &oid, &table, &numbers, &filter}, func() {
		if pub, t := byOID[oid], r.tables[table]; pub != nil && t != nil {
			pub.Tables = push(pub.Tables, PublishedTable{t.Name, row, t.named(numbers), r.expr(filter, t, rowFilterExpr, row)})
		}
	})
}

func (r *reader) subscriptions() error {
	var s Subscription
	byOID := map[OID]*Subscription{}
	err := r.each("subscriptions", []any{
		&s.OID, &s.Name, &s.Owner.Name, &s.Owner.Superuser, &s.Owner.BypassRLS, &s.Enabled, &s.Slot, &s.Publications,
		&s.Binary, &s.DisableOnError, &s.TwoPhase, &s.RunAsOwner, &s.LocalOnly, &s.Receiving,
	}, func() {
		sub := s
		byOID[s.OID] = &sub
		r.snap.Subscriptions = append(r.snap.Subscriptions, &sub)
	})
	if err != nil {
		return err
	}
	denials, err := r.denials()
	if err != nil {
		return err
	}
	var oid, table uint32
	var state byte
	return r.each("subscribed_tables", []any{&oid, &table, &state}, func() {
		if sub, t := byOID[OID(oid)], r.tables[OID(table)]; sub != nil && t != nil {
			sub.Tables = push(sub.Tables, SubscribedTable{t.Name, syncStates[state], denials[[2]OID{sub.OID, t.OID}]})
		}
	})
}

func (r *reader) slots() error {
	var slot Slot
	var confirmed, restart string
	var bad error
	err := r.each("slots", []any{&slot.Name, &slot.Active, &confirmed, &restart, &slot.Lost}, func() {
		bad = errors.Join(bad, slot.Confirmed.UnmarshalText([]byte(confirmed)), slot.Restart.UnmarshalText([]byte(restart)))
		r.snap.Slots = append(r.snap.Slots, slot)
	})
	return errors.Join(err, bad)
}
