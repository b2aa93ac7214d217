package replication

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// wire joins the fields of a message.
func wire(kind byte, fields ...any) []byte {
	data := []byte{kind}
	for _, field := range fields {
		if text, ok := field.(string); ok {
			data = append(data, text...)
		} else {
			data, _ = binary.Append(data, binary.BigEndian, field)
		}
	}
	return data
}

var (
	beginMessage  = wire('B', uint64(1), uint64(0), uint32(7))
	commitMessage = wire('C', "\x00", uint64(1), uint64(2), uint64(0))
)

// describeAndInsert is a table with one column, and a change to it. xid is given inside a streamed block.
func describeAndInsert(oid uint32, table, column string, xid ...uint32) [][]byte {
	return [][]byte{
		wire('R', xid, oid, "public\x00"+table+"\x00d", uint16(1), "\x00"+column+"\x00", uint32(23), int32(-1)),
		wire('I', xid, oid, "N\x00\x01n"),
	}
}

func testJudge(limit int, log *slog.Logger) *judge {
	r := newReporter(limit, log)
	r.setList(newIndex(inspectedList(notesAsKeys)))
	return newJudge(r)
}

var discard = slog.New(slog.DiscardHandler)

func feed(t *testing.T, j *judge, messages ...[]byte) {
	t.Helper()
	for _, data := range messages {
		if _, err := j.handle(data); err != nil {
			t.Fatalf("%q: %v", data, err)
		}
	}
}

func drain(j *judge) (tables []string) {
	for len(j.reporter.queue) > 0 {
		tables = append(tables, (<-j.reporter.queue).Table.Name)
	}
	return tables
}

// Random savepoints in a streamed transaction, against a model that keeps every change.
func TestSubtransactionsAgainstAModel(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		j := testJudge(100, discard)
		top := -random.Uint32N(20) - 1 // the XIDs wrap around on the way
		type savepoint struct {
			xid    uint32
			writes int
		}
		stack, lastXID := []savepoint{{xid: top}}, top
		var writes []string
		feed(t, j, wire('S', top, "\x01"))
		for range 40 {
			inner := stack[len(stack)-1]
			switch step := random.IntN(4); {
			case step == 0:
				lastXID++
				stack = append(stack, savepoint{lastXID, len(writes)})
			case step == 1 && len(stack) > 1: // release
				stack = stack[:len(stack)-1]
			case step == 2 && len(stack) > 1: // roll back
				stack, writes = stack[:len(stack)-1], writes[:inner.writes]
				feed(t, j, wire('E'), wire('A', top, inner.xid), wire('S', top, "\x00"))
			default:
				oid := random.Uint32N(8)
				writes = append(writes, fmt.Sprint("t", oid))
				feed(t, j, describeAndInsert(oid, writes[len(writes)-1], "id", inner.xid)...)
			}
		}
		feed(t, j, wire('E'), wire('c', top, "\x00", uint64(1), uint64(2), uint64(0)))
		slices.Sort(writes)
		if got := slices.Sorted(slices.Values(drain(j))); !slices.Equal(got, slices.Compact(writes)) {
			t.Fatalf("seed %d: reported %v, want %v", seed, got, writes)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	var log bytes.Buffer
	j := testJudge(3, slog.New(slog.NewTextHandler(&log, nil)))

	feed(t, j, wire('S', uint32(1), "\x01"))
	for xid := range uint32(1000) {
		feed(t, j, describeAndInsert(1, "orders", "a", xid+2)...)
	}
	if n := len(j.current.suspects); n != 1 {
		t.Errorf("1000 subtransactions on one table left %d suspects", n)
	}
	feed(t, j, wire('E'), wire('A', uint32(1), uint32(1)))
	if len(j.streamed)+len(j.tables) > 0 {
		t.Error("a transaction that rolled back left something behind")
	}

	feed(t, j, beginMessage)
	for oid := range uint32(5) {
		feed(t, j, describeAndInsert(oid, fmt.Sprint("t", oid), "id")...)
	}
	feed(t, j, commitMessage)
	if n := len(j.reporter.queue); n != 3 || strings.Count(log.String(), "no more are reported") != 1 {
		t.Errorf("%d observations with a limit of 3, and the log says %q", n, &log)
	}

	// Nobody takes them off the queue.
	j.reporter.setList(newIndex(ordersList()))
	feed(t, j, beginMessage)
	feed(t, j, describeAndInsert(0, "t0", "id")...)
	if _, err := j.handle(commitMessage); !errors.Is(err, ErrFellBehind) {
		t.Errorf("with a full queue, the error is %v", err)
	}
}

func TestNothingIsReportedWithoutAList(t *testing.T) {
	j := newJudge(newReporter(3, discard))
	transaction := slices.Concat([][]byte{beginMessage}, describeAndInsert(1, "orders", "id"), [][]byte{commitMessage})
	feed(t, j, transaction...)
	j.reporter.setList(newIndex(WatchList{}))
	feed(t, j, transaction...)
	if got := drain(j); !slices.Equal(got, []string{"orders"}) {
		t.Errorf("reported %v, want the table once, under the empty list", got)
	}
}

// FuzzStream takes what comes over the connection, each message after a byte with its length.
func FuzzStream(f *testing.F) {
	for _, messages := range [][][]byte{
		slices.Concat([][]byte{beginMessage}, describeAndInsert(1, "orders", "a"), [][]byte{wire('T', uint32(1), "\x00", uint32(1)), commitMessage}),
		slices.Concat([][]byte{wire('S', uint32(5), "\x01")}, describeAndInsert(1, "t", "a", 6),
			[][]byte{wire('E'), wire('A', uint32(5), uint32(6)), wire('c', uint32(5), "\x00", uint64(1), uint64(2), uint64(0))}),
		describeAndInsert(1, "outside", "a"),
		{beginMessage, wire('I', uint32(9), "N\x00\x00")},
		{commitMessage},
	} {
		var stream []byte
		for _, message := range messages {
			stream = append(append(stream, uint8(len(message)&0xff)), message...)
		}
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		j := testJudge(100, discard)
		for len(stream) > 0 && int(stream[0]) < len(stream) {
			message := stream[1 : 1+int(stream[0])]
			stream = stream[1+len(message):]
			before := len(j.reporter.queue)
			if _, err := j.handle(message); err != nil {
				return
			}
			if len(j.reporter.queue) > before && !strings.ContainsRune("CcK", rune(message[0])) {
				t.Fatalf("%q is no commit, and caused an observation", message)
			}
		}
	})
}
