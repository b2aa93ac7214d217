package backlog

import "math/bits"

// ChangeSet holds numbers of a transaction's changes, at a bit for each change.
type ChangeSet []uint64

func (s ChangeSet) with(number int) ChangeSet {
	for len(s) <= number/64 {
		s = append(s, 0)
	}
	s[number/64] |= 1 << (number % 64)
	return s
}

// Has reports whether the number is in the set.
func (s ChangeSet) Has(number int) bool {
	return number/64 < len(s) && s[number/64]&(1<<(number%64)) != 0
}

// Len counts the numbers in the set.
func (s ChangeSet) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}
