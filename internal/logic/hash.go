package logic

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"math/bits"
	"strings"
)

// hashed makes the condition of a hash partition.
func (r *resolver) hashed(modulus, rest *term, key []*term) *term {
	fn := &function{name: "hash", lax: true, image: fixed(naturals)}
	hashers := make([]func(value) uint64, len(key))
	for i, part := range key {
		var family string
		if family, hashers[i] = r.hasher(&part.typ); hashers[i] == nil {
			fn.about = "the hash of a partition key of type " + part.typ.name
		}
		if part.typ.enum { // hashed by their OIDs, which differ between servers
			family, fn.foreign = family+r.snapshot.Server.SystemID+r.snapshot.Server.String(), true
		}
		fn.name += " " + family
	}
	if fn.about == "" {
		fn.eval = func(a []value) value {
			var sum uint64
			for i, v := range a {
				if v.state == known {
					sum ^= hashers[i](v) + 0x49a0f4dd15e5a8e3 + sum<<54 + sum>>7
				}
			}
			return number(new(big.Rat).SetUint64(sum))
		}
	}
	return r.relate(r.calculate(r.call(fn, wholeType, key...), "%", modulus, wholeType), equal, rest)
}

// hasher returns a name that is equal for types that hash alike, and the hash
// function of a little-endian server if we have it.
func (r *resolver) hasher(t *typ) (string, func(value) uint64) {
	switch {
	case t.class == integers:
		return "integer", func(v value) uint64 {
			n, _ := v.small()
			return integerHash(n)
		}
	case t.dated():
		unit, last := one, int64(math.MaxInt64)
		if t.class == dates {
			unit, last = day, math.MaxInt32
		}
		return t.name, func(v value) uint64 {
			n, ok := quotient(subtract(v, moment(civil(2000, 1, 1))), unit).small()
			if !ok {
				n = map[int]int64{-1: ^last, 1: last}[v.sign()]
			}
			return integerHash(n)
		}
	case t.class == uuids:
		return "uuid", func(v value) uint64 {
			raw, _ := hex.DecodeString(strings.ReplaceAll(v.str, "-", ""))
			return partitionHash(raw)
		}
	case t.class == texts && !t.enum && !t.collation.loose && r.utf8():
		return "text", func(v value) uint64 { return partitionHash([]byte(v.str)) }
	}
	return t.signature() + t.collation.name + r.snapshot.Server.Encoding, nil
}

func integerHash(n int64) uint64 {
	high := n >> 32
	if n < 0 {
		high = ^high
	}
	return partitionHash(binary.LittleEndian.AppendUint32(nil, uint32(n^high)))
}

// partitionHash is Bob Jenkins's lookup3 as PostgreSQL seeds it for partitions.
func partitionHash(data []byte) uint64 {
	start := 0x9e3779b9 + uint32(len(data)) + 3923095
	s := [3]uint32{start + 0x7a5b2236, start + 0x7996dcfd, start}
	mix := func() {
		for i, by := range [...]int{4, 6, 8, 16, 19, 4} {
			x, y, z := &s[i%3], &s[(i+1)%3], &s[(i+2)%3]
			*x = (*x - *z) ^ bits.RotateLeft32(*z, by)
			*z += *y
		}
	}
	absorb := func(block []byte) {
		for i := range s {
			s[i] += binary.LittleEndian.Uint32(block[4*i:])
		}
	}
	for mix(); len(data) >= 12; data = data[12:] {
		absorb(data)
		mix()
	}
	var tail [12]byte // whose ninth byte stays zero
	copy(tail[9:], data[copy(tail[:8], data):])
	absorb(tail[:])
	for i, by := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		x, y := &s[(i+2)%3], &s[(i+1)%3]
		*x = (*x ^ *y) - bits.RotateLeft32(*y, by)
	}
	return uint64(s[1])<<32 | uint64(s[2])
}
