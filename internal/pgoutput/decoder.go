// Package pgoutput decodes the messages of PostgreSQL's pgoutput plugin, in
// protocol versions 1 to 4.
//
// No input makes it panic, and no length in a message is believed before the
// bytes are there. Only Relation and Type messages allocate. A change costs the
// same whatever its size, unless its rows are asked for.
package pgoutput

import "fmt"

// Decoder decodes the messages of one stream, in order. The zero value is ready.
type Decoder struct {
	// Parallel must be set if the stream was started with streaming 'parallel'
	// (protocol 4), which lengthens StreamAbort.
	Parallel bool

	inBlock bool // between StreamStart and StreamStop

	begin    Begin
	commit   Commit
	prepare  Prepare
	rollback RollbackPrepared
	start    StreamStart
	stop     StreamStop
	abort    StreamAbort
	origin   Origin
	note     Note
	change   Change
	truncate Truncate
}

// Decode decodes one message. Except for a [Relation] or [Type], the result
// points into data and into the Decoder, and is valid until the next call.
func (d *Decoder) Decode(data []byte) (Message, error) {
	if len(data) == 0 {
		return nil, fmt.Errorf("%w: it is empty", ErrMalformed)
	}
	kind, r := Kind(data[0]), reader{rest: data[1:]}
	message := d.read(kind, &r)
	if err := r.finish(kind); err != nil {
		return nil, err
	}
	if kind == KindStreamStart || kind == KindStreamStop {
		d.inBlock = kind == KindStreamStart
	}
	return message, nil
}

func (d *Decoder) read(kind Kind, r *reader) Message {
	switch kind {
	case KindInsert, KindUpdate, KindDelete:
		d.change = Change{Header: d.header(kind, r), Relation: r.oid()}
		d.change.tuples, r.rest = r.rest, nil
		return &d.change
	case KindTruncate:
		return d.readTruncate(r)
	case KindRelation:
		return d.readRelation(r)
	case KindType:
		return &Type{Header: d.header(kind, r), OID: r.oid(), Name: r.name()}
	case KindOrigin:
		d.origin = Origin{Header: Header{Kind: kind}, LSN: r.lsn(), Name: r.text()}
		return &d.origin
	case KindNote:
		d.note = Note{Header: d.header(kind, r), Transactional: r.uint8()&1 != 0, LSN: r.lsn(), Prefix: r.text()}
		d.note.Content = r.take(uint64(r.uint32()))
		return &d.note
	case KindBegin, KindBeginPrepare:
		return d.readBegin(kind, r)
	case KindCommit, KindStreamCommit, KindCommitPrepared:
		d.commit = readCommit(kind, r)
		return &d.commit
	case KindPrepare, KindStreamPrepare:
		d.prepare = Prepare(readCommit(kind, r))
		return &d.prepare
	case KindRollbackPrepared:
		r.uint8() // flags, unused
		d.rollback = RollbackPrepared{
			PrepareEndLSN: r.lsn(), EndLSN: r.lsn(), PrepareTime: r.timestamp(), Time: r.timestamp(),
			Header: Header{kind, r.uint32()}, GID: r.text(),
		}
		return &d.rollback
	case KindStreamStart:
		d.start = StreamStart{Header: Header{kind, r.uint32()}, First: r.uint8() == 1}
		return &d.start
	case KindStreamStop:
		d.stop.Kind = kind
		return &d.stop
	case KindStreamAbort:
		d.abort = StreamAbort{Header: Header{kind, r.uint32()}, SubXID: r.uint32()}
		if d.Parallel {
			d.abort.LSN, d.abort.Time = r.lsn(), r.timestamp()
		}
		return &d.abort
	}
	r.fail("is unknown")
	return nil
}

// header reads the XID that a transaction's contents carry inside a streamed block.
func (d *Decoder) header(kind Kind, r *reader) Header {
	if d.inBlock {
		return Header{kind, r.uint32()}
	}
	return Header{Kind: kind}
}

func (d *Decoder) readBegin(kind Kind, r *reader) *Begin {
	if kind == KindBegin {
		d.begin = Begin{LSN: r.lsn(), Time: r.timestamp(), Header: Header{kind, r.uint32()}}
	} else {
		d.begin = Begin{LSN: r.lsn(), EndLSN: r.lsn(), Time: r.timestamp(), Header: Header{kind, r.uint32()}, GID: r.text()}
	}
	return &d.begin
}

// readCommit reads the five kinds that share their middle part.
func readCommit(kind Kind, r *reader) Commit {
	commit := Commit{Header: Header{Kind: kind}}
	if kind == KindStreamCommit {
		commit.XID = r.uint32()
	}
	r.uint8() // flags, unused
	commit.LSN, commit.EndLSN, commit.Time = r.lsn(), r.lsn(), r.timestamp()
	if kind != KindCommit && kind != KindStreamCommit {
		commit.XID, commit.GID = r.uint32(), r.text()
	}
	return commit
}

func (d *Decoder) readTruncate(r *reader) *Truncate {
	header, count, options := d.header(KindTruncate, r), r.uint32(), r.uint8()
	d.truncate = Truncate{
		Header: header, Cascade: options&1 != 0, RestartIdentity: options&2 != 0,
		relations: r.take(4 * uint64(count)),
	}
	return &d.truncate
}

func (d *Decoder) readRelation(r *reader) *Relation {
	const leastColumnSize = 10 // flags, an empty name, type and typmod

	relation := &Relation{Header: d.header(KindRelation, r), OID: r.oid(), Name: r.name(), Identity: r.uint8()}
	count := int(r.uint16())
	if count*leastColumnSize > len(r.rest) {
		r.fail("is cut short")
		return nil
	}
	relation.Columns = make([]Column, count)
	for i := range relation.Columns {
		relation.Columns[i] = Column{Key: r.uint8()&1 != 0, Name: string(r.text()), Type: r.oid(), Typmod: r.int32()}
	}
	return relation
}
