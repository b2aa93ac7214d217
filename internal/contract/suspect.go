package contract

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Hides is what a column probably holds that its type does not say.
type Hides string

// What a column can hide.
const (
	HidesMoney  Hides = "money"
	HidesUnit   Hides = "unit"
	HidesAction Hides = "action"
)

// Suspect is a column whose meaning could change with no change of schema.
type Suspect struct {
	Column *Column
	Hides  Hides
	Reason string
}

var (
	moneyWords = strings.Fields(`amount amt price cost fee total subtotal balance tax discount salary wage revenue charge refund
		cents credit debit budget payout commission freight deposit usd eur gbp`)
	unitWords = strings.Fields(`duration length weight height width depth size distance timeout ttl delay latency elapsed age period
		interval rate ratio percent percentage pct bps temperature temp speed volume mass area capacity quantity qty dose quota limit
		ms millis secs seconds minutes hours days bytes kb mb gb kg grams lbs km miles meters`)
	momentWords = strings.Fields("at time timestamp ts epoch")
	// labelWords end the name of something that is counted or identified, and not measured.
	labelWords   = strings.Fields("id ids uuid key no num number count cnt code version type")
	statusWords  = strings.Fields("status state stage phase decision verdict outcome approval role tier permission")
	addressWords = strings.Fields("city zip zipcode postcode postal street")
	// gateWords say, in a flag's name, a moment's name or a listed value, that something may now happen.
	gateWords = strings.Fields(`active enabled disabled approved rejected authorised authorized verified confirmed paid settled captured
		refunded pending complete completed shipped cancelled canceled blocked banned locked suspended revoked deleted expires expired
		published eligible allowed allow can may admin superuser consent`)

	nameWord  = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+`)
	twoPlaces = regexp.MustCompile(`(?i)^(numeric|decimal) ?\(\d+, ?2\)$`)
)

func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(nameWord.FindAllString(name, -1), " ")))
}

// firstOf returns the first of the words that the list has, also as a plural, or "".
func firstOf(words, list []string) string {
	for _, word := range words {
		if slices.Contains(list, word) || slices.Contains(list, strings.TrimSuffix(word, "s")) {
			return word
		}
	}
	return ""
}

// Suspects returns the columns that probably hide a unit or authorise an action.
// It goes by English names, types and allowed values, so it is a guess.
func (t *Table) Suspects() []Suspect {
	address := slices.ContainsFunc(t.Columns, func(c *Column) bool { return firstOf(wordsOf(c.Name), addressWords) != "" })
	var suspects []Suspect
	for _, c := range t.Columns {
		words := wordsOf(c.Name)
		if len(words) == 0 || address && words[len(words)-1] == "state" && len(c.allowed()) == 0 {
			continue
		}
		if hides, reason := c.hiddenUnit(words); hides != "" {
			suspects = append(suspects, Suspect{c, hides, reason})
		} else if reason := c.gate(words); reason != "" {
			suspects = append(suspects, Suspect{c, HidesAction, reason})
		}
	}
	return suspects
}

func (c *Column) numeric() bool { return c.Logical == Integer || c.Logical == Number }

func (c *Column) hiddenUnit(words []string) (Hides, string) {
	last := words[len(words)-1:]
	money, unit := firstOf(words, moneyWords), firstOf(words, unitWords)
	switch {
	case c.Physical == "money":
		return HidesMoney, "the type money names no currency"
	case c.Logical == String && firstOf(last, []string{"amount", "price", "cost", "balance"}) != "":
		return HidesMoney, fmt.Sprintf("%q in text: which currency and scale, and is it always a number?", last[0])
	case !c.numeric() || firstOf(last, labelWords) != "" || firstOf(last, statusWords) != "":
		return "", ""
	case unit != "" && (money == "" || firstOf(last, moneyWords) == ""):
		return HidesUnit, fmt.Sprintf("a number named %q: in which unit?", unit)
	case money != "":
		return HidesMoney, fmt.Sprintf("a number named %q: which currency, and cents or whole units?", money)
	case firstOf(last, momentWords) != "":
		return HidesUnit, "a time as a number: seconds or milliseconds, and since when?"
	case twoPlaces.MatchString(c.Physical):
		return HidesUnit, "two decimal places, as money or a percentage has"
	}
	return "", ""
}

func (c *Column) gate(words []string) string {
	// The column activebool is a flag named "active", and status_code a status.
	words = wordsOf(strings.TrimSuffix(strings.TrimSuffix(strings.Join(words, " "), "bool"), " code"))
	if len(words) == 0 {
		return ""
	}
	last := words[len(words)-1:]
	gate, value := firstOf(words, gateWords), firstOf(wordsOf(strings.Join(c.allowed(), " ")), gateWords)
	switch {
	case firstOf(last, statusWords) != "" && (c.Logical == String || c.Logical == Integer):
		return fmt.Sprintf("named %q: which values let a reader act?", last[0])
	case value != "":
		return fmt.Sprintf("it has the value %q: what may a reader do then?", value)
	case gate != "" && (c.Logical == Boolean || c.Logical == Integer && gate == last[0]):
		return fmt.Sprintf("a flag named %q: what does it allow?", gate)
	case gate != "" && (c.Logical == Timestamp || c.Logical == Date):
		return fmt.Sprintf("a moment named %q: what may a reader do once it is set?", gate)
	}
	return ""
}

func (c *Column) allowed() (values []string) {
	for _, rule := range c.Rules {
		for _, value := range rule.Values {
			if rule.Metric == InvalidValues {
				values = append(values, value.Text)
			}
		}
	}
	return values
}
