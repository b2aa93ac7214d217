package values

import (
	"fmt"
	"strings"
)

// Carry judges every value of sent on its way into kept. The constraints of
// kept's domains play no part; [NestedDomains] lists them.
func Carry(sent, kept Set, wire Wire) Verdict {
	from := sourceOf(sent, wire)
	if kept.keeps(from) {
		return Verdict{Reason: keptReason(sent, kept)}
	}
	t := try(from, kept)
	refusal, change := t.verdict(t.refused, from, kept), t.verdict(t.changed, from, kept)
	var v Verdict
	switch {
	case refusal != nil:
		v = *refusal
		v.AlsoChanged = change
	case change != nil:
		v = *change
		v.MayRefuse = t.refused != nil || from.binary && misreadsBounds(sent, kept)
	case t.refused != nil || t.changed != nil:
		v = Verdict{Outcome: Unknown, Kind: Unmodelled, Reason: unconfirmedReason}
	default:
		v = Verdict{Outcome: Unknown, Kind: t.doubt, Reason: reason(Unknown, t.doubt, sent, kept)}
	}
	if v.Gaps = gaps(sent, kept); v.AlsoChanged != nil {
		v.AlsoChanged.Always, v.AlsoChanged.Gaps = false, v.Gaps
	}
	return v
}

const unconfirmedReason = "Some values of that type do not fit, and whether the publisher's constraints rule them all out is not known."

// verdict returns what an attempt shows, or nil if the publisher may never send its like.
func (t trial) verdict(a *attempt, from source, kept Set) *Verdict {
	if a == nil {
		return nil
	}
	v := a.verdict(from.Set, kept)
	v.Always = t.passed == 0 && (a.outcome == Changed || t.changes == 0) && t.representative(from, kept, v.Kind)
	if a.admitted {
		return &v
	} else if !v.Always || a.outcome == Changed && t.refused != nil {
		return nil
	}
	v.Example, v.Stored = nil, ""
	return &v
}

// A trial is what became of a sender's witnesses.
type trial struct {
	refused, changed         *attempt // the most telling of each outcome
	passed, changes, unknown int
	doubt                    Kind
}

type attempt struct {
	sent string
	reading
	// admitted is set where the publisher's constraints surely let the value through.
	admitted bool
}

func try(from source, kept Set) trial {
	t := trial{doubt: Unmodelled}
	if m, ok := from.model.(*money); ok && m.locale != dollars {
		t.doubt = Monetary // it has no witnesses
	}
	for _, value := range from.witnesses(wishOf(from.Set, kept)) {
		a := &attempt{sent: value, reading: kept.take(value, from)}
		endless := from.traits().class == momentClass && strings.HasSuffix(value, "infinity")
		switch a.outcome {
		case Refused:
			t.refused = t.refused.or(a, from, kept)
		case Changed:
			t.changed = t.changed.or(a, from, kept)
			t.changes++
		case Unknown:
			t.unknown++
			if a.kind != Unmodelled {
				t.doubt = a.kind
			}
		case Kept:
			if !endless {
				t.passed++
			}
		}
	}
	return t
}

// or keeps the earlier attempt, unless only the later one is admitted, or that
// says more about the column.
func (a *attempt) or(later *attempt, from source, kept Set) *attempt {
	minor := func(kind Kind) bool { return kind == Encoding || kind == Overhang }
	if a != nil && a.admitted && (!minor(a.kind) || minor(later.kind)) {
		return a
	}
	if value, ok := from.admitted(later.sent); ok && value == later.sent {
		later.admitted = true
	} else if ok {
		if r := kept.take(value, from); r.outcome == later.outcome {
			later = &attempt{value, r, true}
		}
	}
	if a == nil || later.admitted {
		return later
	}
	return a
}

// representative reports whether what hit every witness hits every value.
func (t trial) representative(from source, kept Set, kind Kind) bool {
	if _, all := from.members(wish{}); all {
		return t.unknown == 0
	}
	sent := from.traits()
	switch {
	case kind == BinaryFormat && kept.traits().class == stringClass:
		return false // some bytes of any type spell a string
	case kind == BinaryFormat:
		return t.unknown == 0 && (sent.size > 0 || sent.class >= arrayClass && sent.class == kept.traits().class)
	case kind == Modifier:
		_, isVector := from.model.(*vector)
		return isVector && from.ref.Mod > 0
	case kind == Rounding, kind == Truncation, kind == Encoding:
		return false
	case sent.wide && sent.class < arrayClass, sent.class == stringClass:
		return kind == Length && t.unknown == 0
	}
	return t.unknown == 0 || kind == Syntax && (sent.class == uuidClass || sent.class == bytesClass) && kept.traits().class != otherClass
}

func (a *attempt) verdict(sent, kept Set) Verdict {
	v := Verdict{Outcome: a.outcome, Kind: a.kind, Reason: reason(a.outcome, a.kind, sent, kept), Example: ExampleOf(a.sent)}
	if a.outcome == Refused {
		v.Error = a.errorWith(abridge(a.value))
	} else if a.known {
		v.Stored = abridge(a.stored)
	}
	return v
}

func keptReason(sent, kept Set) string {
	if sent.ref.SQL == kept.ref.SQL {
		return fmt.Sprintf("The subscriber's %s holds every value that the publisher's can send.", kept.ref.SQL)
	}
	return fmt.Sprintf("The subscriber's %s holds every value that the publisher's %s can send.", kept.ref.SQL, sent.ref.SQL)
}

// The sentences name the publisher's type as %[1]s and the subscriber's as %[2]s.
var (
	refusalReasons = map[Kind]string{
		Range:        "The publisher's %[1]s holds values that are out of range for the subscriber's %[2]s.",
		Length:       "The publisher's %[1]s holds values whose length the subscriber's %[2]s does not allow.",
		Syntax:       "The publisher's %[1]s is sent as text that the subscriber's %[2]s cannot read; casts play no part in replication.",
		MissingLabel: "The publisher's %[1]s holds values for which the subscriber's %[2]s has no enum label.",
		FieldCount:   "The publisher's %[1]s and the subscriber's %[2]s differ in the number of a composite's fields.",
		Modifier:     "The publisher's %[1]s holds values that the type modifier of the subscriber's %[2]s rules out.",
		Version:      "The publisher's %[1]s holds values that %[2]s lacks in the subscriber's older version of PostgreSQL.",
		BinaryFormat: "The subscription has binary = true, and the subscriber's %[2]s cannot read the binary form of the publisher's %[1]s.",
	}
	changeReasons = map[Kind]string{
		Range:        "The publisher's %[1]s holds values that wrap around in the subscriber's %[2]s.",
		Rounding:     "The subscriber's %[2]s silently rounds values of the publisher's %[1]s.",
		Padding:      "Trailing spaces are added or cut when the publisher's %[1]s is read into the subscriber's %[2]s.",
		Overhang:     "The subscriber's %[2]s silently cuts off the trailing spaces of longer values of the publisher's %[1]s.",
		Truncation:   "The subscriber's %[2]s silently drops a part of values of the publisher's %[1]s.",
		Zone:         "The publisher's %[1]s and the subscriber's %[2]s differ in having a time zone, so a value can come to mean another moment.",
		FieldOrder:   "Fields are matched by position, and the subscriber's %[2]s has them in another order than the publisher's %[1]s.",
		Version:      "The subscriber's older version of PostgreSQL reads some values of the publisher's %[1]s as other values of %[2]s.",
		BinaryFormat: "The subscription has binary = true, and the subscriber's %[2]s takes the bytes of the publisher's %[1]s for another value.",
	}
)

func reason(outcome Outcome, kind Kind, sent, kept Set) string {
	var sentence string
	switch {
	case kind == Encoding:
		return encodingReason(outcome, sent.server.Encoding, kept.server.Encoding)
	case kind == Monetary:
		return fmt.Sprintf("Money is written and read by lc_monetary, which is %s on the publisher and %s on the subscriber.",
			sent.server.Monetary, kept.server.Monetary)
	case kind == ObjectName:
		sentence = "The subscriber's %[2]s names a database object, and whether it has each one that the publisher's %[1]s names is not known."
	case outcome == Unknown:
		sentence = "Whether the subscriber's %[2]s holds every value of the publisher's %[1]s is not known."
	case outcome == Refused:
		sentence = refusalReasons[kind]
	default:
		sentence = changeReasons[kind]
	}
	if sentence == "" {
		sentence = "The subscriber's %[2]s takes values of the publisher's %[1]s to mean something else."
	}
	return fmt.Sprintf(sentence, sent.ref.SQL, kept.ref.SQL)
}
