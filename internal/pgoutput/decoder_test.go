package pgoutput_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgoutput"
)

// decode reads all of a message, and returns the number of bytes in its values.
func decode(d *pgoutput.Decoder, data []byte) (size int, err error) {
	message, err := d.Decode(data)
	switch m := message.(type) {
	case *pgoutput.Change:
		before, after, err := m.Tuples()
		for _, tuple := range [...]pgoutput.Tuple{before, after} {
			for _, value := range tuple.Values() {
				size += len(value.Data)
			}
		}
		return size, err
	case *pgoutput.Truncate:
		for range m.Relations() {
			size += 4
		}
	}
	return size, err
}

// transcript writes messages as lines, and checks the fields that refer to each other.
func transcript(t *testing.T, d *pgoutput.Decoder, messages [][]byte) (lines []string) {
	t.Helper()
	names := map[catalog.OID]string{}
	var begun pgoutput.Begin
	checkEnd := func(m pgoutput.Commit) {
		opened := m.Kind == pgoutput.KindCommit || m.Kind == pgoutput.KindPrepare
		if m.EndLSN <= m.LSN || time.Since(m.Time.Time()).Abs() > time.Hour || opened && (m.LSN != begun.LSN || m.Time != begun.Time) {
			t.Errorf("%+v follows %+v", m, begun)
		}
	}
	for _, data := range messages {
		message, err := d.Decode(data)
		if err != nil {
			t.Fatalf("%x: %v", data, err)
		}
		line := string(data[:1])
		switch m := message.(type) {
		case *pgoutput.Begin:
			begun = *m
			line += string(m.GID)
		case *pgoutput.Commit:
			checkEnd(*m)
			line += string(m.GID)
		case *pgoutput.Prepare:
			checkEnd(pgoutput.Commit(*m))
			line += string(m.GID)
		case *pgoutput.RollbackPrepared:
			if m.XID != begun.XID || m.PrepareEndLSN != begun.EndLSN || m.EndLSN <= m.PrepareEndLSN || m.PrepareTime != begun.Time {
				t.Errorf("%+v follows %+v", m, begun)
			}
			line += string(m.GID)
		case *pgoutput.Relation:
			names[m.OID] = m.Name.Name
			var columns []string
			for _, c := range m.Columns {
				columns = append(columns, fmt.Sprintf("%s:%d:%d:%t", c.Name, min(c.Type, 16384), c.Typmod, c.Key))
			}
			line += fmt.Sprintf(" %s %c %s", m.Name, m.Identity, strings.Join(columns, " "))
		case *pgoutput.Type:
			line += " " + m.Name.String()
		case *pgoutput.Note:
			line += fmt.Sprintf(" %t %s %s", m.Transactional, m.Prefix, m.Content)
		case *pgoutput.Origin:
			line += " " + string(m.Name[:2])
		case *pgoutput.Truncate:
			var tables []string
			for oid := range m.Relations() {
				tables = append(tables, names[oid])
			}
			line += fmt.Sprintf(" %s %t %t", strings.Join(tables, " "), m.Cascade, m.RestartIdentity)
		case *pgoutput.Change:
			line += " " + names[m.Relation] + rows(t, m)
		}
		lines = append(lines, line)
	}
	return lines
}

func rows(t *testing.T, change *pgoutput.Change) (text string) {
	t.Helper()
	before, after, err := change.Tuples()
	if err != nil {
		t.Fatal(err)
	}
	for _, tuple := range []pgoutput.Tuple{before, after} {
		if tuple.Role != pgoutput.Absent {
			text += fmt.Sprintf(" %c", tuple.Role)
		}
		for _, value := range tuple.Values() {
			text += fmt.Sprintf(" %c%.4s", value.Format, value.Data)
		}
	}
	return text
}

func TestRealMessages(t *testing.T) {
	db, read := capture(t)
	common := []string{
		"Y public.mood", "R public.t d id:23:-1:true m:16384:-1:false code:1043:9:false big:25:-1:false",
		"I bare N", "T t whole false true", "M true prefix content", "O db", "M true prefix streamed",
	}
	text := []string{
		"I t N t1 tfine t n", "U t N t1 tfine t txxxx", "U t K t1 n n n N t2 tfine t u", "D t K t2 n n n",
		"U whole O t7 N n", "D whole O n", "I t N t3 n n n", "T bare false false",
	}
	streamed := []string{"S", "E", "c"}
	twoPhase := []string{"bkept", "Pkept", "Kkept", "rundone", "plarge", "Klarge"}
	for _, c := range []struct {
		since    int
		options  string
		parallel bool
		want     []string
	}{
		{14, "'proto_version', '1'", false, text},
		{14, "'proto_version', '1', 'binary', 'on'", false, []string{"I t N b\x00\x00\x00\x01 bfine b n"}},
		{14, "'proto_version', '2', 'streaming', 'on'", false, slices.Concat(text, streamed)},
		{15, "'proto_version', '3', 'streaming', 'on', 'two_phase', 'on'", false, slices.Concat(text, streamed, twoPhase)},
		{16, "'proto_version', '4', 'streaming', 'parallel', 'two_phase', 'on'", true, slices.Concat(text, streamed, twoPhase)},
	} {
		if db.Server.Major < c.since {
			continue
		}
		messages := read(c.options)
		lines := transcript(t, &pgoutput.Decoder{Parallel: c.parallel}, messages)
		for _, want := range slices.Concat(common, c.want) {
			if !slices.Contains(lines, want) {
				t.Errorf("with %s, no message is %q in\n%s", c.options, want, strings.Join(slices.Compact(slices.Clone(lines)), "\n"))
			}
		}
		checkEveryLength(t, pgoutput.Decoder{Parallel: c.parallel}, messages)
		if *update && c.parallel {
			saveSample(t, messages)
		}
	}
}

// checkEveryLength wants an error for each message cut at each byte, and with a byte added.
func checkEveryLength(t *testing.T, d pgoutput.Decoder, messages [][]byte) {
	t.Helper()
	for _, data := range messages {
		longer := append(slices.Clone(data), 0)
		for n := range len(longer) + 1 {
			trial := d
			if _, err := decode(&trial, longer[:n:n]); errors.Is(err, pgoutput.ErrMalformed) != (n != len(data)) {
				t.Fatalf("%d bytes of the %d in %x: error %v", n, len(data), data, err)
			}
		}
		_, _ = d.Decode(data)
	}
}

func TestSampleHasEveryKindAtEveryLength(t *testing.T) {
	messages := sample(t)
	for _, kind := range []byte("BCORYIUDTMSEcAbPKrp") {
		if !slices.ContainsFunc(messages, func(m []byte) bool { return m[0] == kind }) {
			t.Errorf("the sample has no message of kind %c", kind)
		}
	}
	checkEveryLength(t, pgoutput.Decoder{Parallel: true}, messages)
}

func TestGarbledMessages(t *testing.T) {
	for data, want := range map[string]string{
		"":                                      "empty",
		"?":                                     "is unknown",
		"R\x00\x00\x00\x01s\x00t\x00d\xff\xff":  "cut short",
		"T\xff\xff\xff\xff\x00":                 "cut short",
		"T\x40\x00\x00\x00\x00":                 "cut short", // four times this is 0 in 32 bits
		"M\x00________p\x00\xff\xff\xff\xff":    "cut short",
		"I____N\xff\xffn":                       "cut short",
		"I____N\x00\x01t\xff\xff\xff\xffsecret": "cut short",
		"I____N\x00\x01secret":                  "unknown format",
		"I____X\x00\x00":                        "unknown kind of row",
		"I____K\x00\x00":                        "wrong kind of row",
		"D____N\x00\x00":                        "wrong kind of row",
		"U____K\x00\x00O\x00\x00":               "wrong kind of row",
		"U____N\x00\x00N\x00\x00":               "left over",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decode(new(pgoutput.Decoder), []byte(data))
		runtime.ReadMemStats(&after)
		if !errors.Is(err, pgoutput.ErrMalformed) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: error %v, want %q", data, err, want)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 256<<10 {
			t.Errorf("%q: allocated %d bytes", data, allocated)
		}
	}
}

func TestOnlyDescriptionsAllocate(t *testing.T) {
	messages := slices.DeleteFunc(sample(t), func(m []byte) bool { return m[0] == 'R' || m[0] == 'Y' })
	d := &pgoutput.Decoder{Parallel: true}
	if allocations := testing.AllocsPerRun(10, func() {
		for _, data := range messages {
			if _, err := decode(d, data); err != nil {
				t.Fatal(err)
			}
		}
	}); allocations != 0 {
		t.Errorf("%v allocations for %d messages", allocations, len(messages))
	}
}

func FuzzDecode(f *testing.F) {
	inBlock := false
	for _, data := range sample(f) {
		f.Add(data, inBlock, true)
		inBlock = data[0] == 'S' || inBlock && data[0] != 'E'
	}
	f.Fuzz(func(t *testing.T, data []byte, inBlock, parallel bool) {
		d := pgoutput.Decoder{Parallel: parallel}
		if inBlock {
			_, _ = d.Decode([]byte("S\x00\x00\x00\x01\x01"))
		}
		shorter := d
		size, err := decode(&d, data)
		if err != nil {
			if !errors.Is(err, pgoutput.ErrMalformed) {
				t.Errorf("error %v is not ErrMalformed", err)
			}
			return
		}
		if size >= len(data) {
			t.Errorf("%d bytes of values in a message of %d", size, len(data))
		}
		if _, err := decode(&shorter, data[:len(data)-1]); err == nil {
			t.Error("the message is valid without its last byte too")
		}
	})
}
