package history

import "strconv"

// pair is one object in both snapshots. It is nil in one that lacks it.
type pair[P comparable] struct{ old, now P }

func (p pair[P]) both() bool { return p.kind() == Altered }

// kind is Altered for an object that is in both, whether it differs or not.
func (p pair[P]) kind() Kind {
	var none P
	switch none {
	case p.old:
		return Added
	case p.now:
		return Removed
	}
	return Altered
}

func (p pair[P]) latest() P {
	if p.kind() == Removed {
		return p.old
	}
	return p.now
}

// match pairs items whose keys are equal, by each key in turn for those that
// are left. An empty key matches nothing. What was removed comes first, and the
// rest in the order of after.
func match[T any](before, after []*T, keys ...func(item *T, old bool) string) []pair[*T] {
	kept := make([]pair[*T], len(after))
	taken := make([]bool, len(before))
	for _, key := range keys {
		waiting := make(map[string]int, len(before))
		for i, item := range before {
			if !taken[i] {
				waiting[key(item, true)] = i
			}
		}
		delete(waiting, "")
		for j, item := range after {
			if kept[j].now = item; kept[j].old != nil || len(waiting) == 0 {
				continue
			}
			if i, ok := waiting[key(item, false)]; ok && !taken[i] {
				kept[j].old, taken[i] = before[i], true
			}
		}
	}
	var removed []pair[*T]
	for i, item := range before {
		if !taken[i] {
			removed = append(removed, pair[*T]{old: item})
		}
	}
	return append(removed, kept...)
}

// matchNames pairs names, the old ones by what they are called now.
func matchNames(before, after []string, now func(string) string) []pair[*string] {
	return match(refs(before), refs(after), func(name *string, old bool) string {
		if old {
			return now(*name)
		}
		return *name
	})
}

// matchAlike goes on to pair what was removed with what was added, if alike.
func matchAlike[T any](pairs []pair[*T], alike func(old, now *T) bool) []pair[*T] {
	var rest []pair[*T]
next:
	for i := range pairs {
		for j := i + 1; pairs[i].now == nil && j < len(pairs); j++ {
			if pairs[j].old == nil && alike(pairs[i].old, pairs[j].now) {
				pairs[j].old = pairs[i].old
				continue next
			}
		}
		rest = append(rest, pairs[i])
	}
	return rest
}

// key is an object's number where numbers can be compared, and else its name.
func (c *comparison) key(number int64, name string) string {
	if c.numbered {
		return strconv.FormatInt(number, 10)
	}
	return "=" + name // an enum's label may be empty
}

func refs[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}
