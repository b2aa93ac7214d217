package incident

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
)

// promised is a finding about version 1 of a contract, on a column of its table or on all of it.
func promised(rule diff.RuleName, column string) diff.Finding {
	p := diff.Promise{Contract: "payments", Version: "1", Object: diff.Object{Schema: "public", Name: "payments", Column: column}}
	if column == "" {
		p.Object = diff.Object{Name: "payments"}
	}
	return p.Finding("", diff.Finding{Rule: rule, Link: link})
}

// versions returns contracts that promise the column amount, unless they are retired.
func versions(retired bool, numbers ...string) (c Contracts) {
	for _, number := range numbers {
		p := *promised("", "amount").Promise
		p.Version = number
		if c.Versions = append(c.Versions, p); !retired {
			c.Promises = append(c.Promises, p)
		}
	}
	return c
}

func TestContractIncidentsEndOnlyWhenCheckedAgain(t *testing.T) {
	const stands, holds, withdrawn, dropped = "stands", "holds", "withdrawn", "dropped"
	example, refused := reproduced(promised("contract-example", "amount")), promised("contract-unchecked", "")
	meaning, shadow := promised("contract-version-meaning", "amount"), reproduced(promised(contractShadow, "amount"))
	unreadable := diff.Promise{Contract: "v2.yaml", Object: diff.Object{Name: "v2.yaml"}}.Finding("", diff.Finding{Rule: contractUnreadable, Link: link})
	one, both, shadowed, pending := versions(false, "1"), versions(false, "1", "2"), versions(false, "1", "2"), versions(false, "1")
	shadowed.Shadowed, pending.Pending = true, true
	beside := func(f diff.Finding) []diff.Finding { return []diff.Finding{f} }
	for name, c := range map[string]struct {
		was             diff.Finding
		now             []diff.Finding
		read            Contracts
		daemon, command string
	}{
		"mended":                           {example, nil, one, holds, holds},
		"not run yet":                      {example, nil, pending, stands, stands},
		"retired":                          {example, nil, versions(true, "1"), withdrawn, withdrawn},
		"its file is left out":             {example, nil, Contracts{}, withdrawn, stands},
		"its file is broken":               {example, beside(unreadable), Contracts{}, stands, stands},
		"another file is broken":           {example, beside(unreadable), one, holds, holds},
		"the role is refused":              {example, beside(refused), one, stands, stands},
		"another column is gone":           {example, beside(promised("contract-gone", "fee")), one, stands, stands},
		"renamed back with a refused role": {promised("contract-renamed", "amount"), beside(refused), one, holds, holds},
		"the versions agree":               {meaning, nil, both, holds, holds},
		"the other version is left out":    {meaning, nil, one, holds, stands},
		"the other version is broken":      {meaning, beside(unreadable), one, stands, stands},
		"the readers agree":                {shadow, nil, shadowed, holds, stands},
		"the readers are not compared":     {shadow, nil, both, dropped, stands},
	} {
		t.Run(name, func(t *testing.T) {
			play := func(who, want string, check func(*daemon, ...diff.Finding)) {
				d := watching(t, Policy{})
				d.view.Contracts = shadowed
				check(d, c.was)
				d.view.Contracts = c.read
				check(d, c.now...)
				got := ""
				for _, in := range d.incidents {
					switch {
					case in.Finding.ID != c.was.ID:
					case in.Kept():
						got = holds
					default:
						got = map[State]string{Open: stands, Closed: withdrawn, Dropped: dropped}[in.State]
					}
				}
				if got != want {
					t.Errorf("under a %s: got %q, want %q", who, got, want)
				}
			}
			play("daemon", c.daemon, func(d *daemon, findings ...diff.Finding) { d.check(findings...) })
			play("command", c.command, func(d *daemon, findings ...diff.Finding) { d.note(false, findings...) })
		})
	}
}

func TestAnEndingCallsAContractByItsName(t *testing.T) {
	for column, want := range map[string]string{"amount": " on public.payments.amount", "": ""} {
		f := promised("contract-no-retirement", column)
		f.Promise.Name = "Card payments"
		now, view := time.Now(), View{Links: map[string]Link{link: {}}, Contracts: versions(false, "1", "2"), Findings: []diff.Finding{f}}
		l := NewLedger("shop", nil, nil, nil)
		l.Apply(l.Next(view, nil, Policy{}, now))
		view.Findings = nil
		got := l.Next(view, nil, Policy{}, now.Add(time.Minute)).Messages
		if want = link + ": contract Card payments holds again" + want; len(got) != 1 || got[0].Headline != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
