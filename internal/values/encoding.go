package values

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/schemalag/schemalag/catalog"
)

const (
	unicodeEncoding = "UTF8"
	// noEncoding databases take any bytes, and count each as a character.
	noEncoding = "SQL_ASCII"
	// strayByte is valid in no multi-byte encoding.
	strayByte = "\xff"
)

var singleByte = map[string]*charmap.Charmap{
	"LATIN1": charmap.ISO8859_1, "LATIN2": charmap.ISO8859_2, "LATIN3": charmap.ISO8859_3,
	"LATIN4": charmap.ISO8859_4, "LATIN5": charmap.ISO8859_9, "LATIN6": charmap.ISO8859_10,
	"LATIN7": charmap.ISO8859_13, "LATIN8": charmap.ISO8859_14, "LATIN9": charmap.ISO8859_15,
	"LATIN10": charmap.ISO8859_16, "ISO_8859_5": charmap.ISO8859_5, "ISO_8859_6": charmap.ISO8859_6,
	"ISO_8859_7": charmap.ISO8859_7, "ISO_8859_8": charmap.ISO8859_8,
	"KOI8R": charmap.KOI8R, "KOI8U": charmap.KOI8U, "WIN866": charmap.CodePage866, "WIN874": charmap.Windows874,
	"WIN1250": charmap.Windows1250, "WIN1251": charmap.Windows1251, "WIN1252": charmap.Windows1252,
	"WIN1253": charmap.Windows1253, "WIN1254": charmap.Windows1254, "WIN1255": charmap.Windows1255,
	"WIN1256": charmap.Windows1256, "WIN1257": charmap.Windows1257, "WIN1258": charmap.Windows1258,
}

// Outside of UTF-8, PostgreSQL converts only within these groups.
var convertibleGroups = [][]string{{"KOI8R", "WIN1251", "WIN866", "ISO_8859_5"}, {"LATIN2", "WIN1250"}}

// CarryEncoding judges text on its way between two databases, whatever its type.
func CarryEncoding(publisher, subscriber catalog.Server) Verdict {
	from, to := publisher.Encoding, subscriber.Encoding
	if convertible(from, to) {
		return Verdict{Reason: fmt.Sprintf("The subscriber's encoding %s holds all text of the publisher's %s.", to, from)}
	}
	if !connectable(from, to) {
		return Verdict{
			Outcome: Refused, Kind: Encoding, Always: true, Example: &Example{Text: "a"},
			Reason: fmt.Sprintf("PostgreSQL has no conversion from the publisher's encoding %s to the subscriber's %s, so the subscription cannot connect.", from, to),
			Error:  fmt.Sprintf("conversion between %s and %s is not supported", to, from),
		}
	}
	for _, letter := range awkwardLetters(from, to) {
		if r := convert(letter, from, to); r.outcome == Refused {
			return Verdict{Outcome: Refused, Kind: Encoding, Reason: encodingReason(Refused, from, to), Example: ExampleOf(letter), Error: r.errorWith(r.value)}
		}
	}
	return Verdict{Outcome: Unknown, Kind: Encoding, Reason: encodingReason(Unknown, from, to)}
}

func encodingReason(outcome Outcome, from, to string) string {
	if outcome == Refused {
		return fmt.Sprintf("The publisher's encoding %s holds text that the subscriber's %s cannot.", from, to)
	}
	return fmt.Sprintf("Whether the subscriber's encoding %s holds all text of the publisher's %s is not known.", to, from)
}

// convertible reports whether all text in one encoding arrives in the other.
func convertible(from, to string) bool {
	return from == to || to == noEncoding || to == unicodeEncoding && from != noEncoding && from != "MULE_INTERNAL"
}

func connectable(from, to string) bool {
	if singleByte[from] == nil && !isEUC(from) || singleByte[to] == nil && !isEUC(to) {
		return true
	}
	return slices.ContainsFunc(convertibleGroups, func(group []string) bool {
		return slices.Contains(group, from) && slices.Contains(group, to)
	})
}

func isEUC(encoding string) bool { return strings.HasPrefix(encoding, "EUC_") }

// awkwardLetters returns characters of one encoding that take most room or are
// likely to be missing in another.
func awkwardLetters(from, to string) []string {
	switch table := singleByte[from]; {
	case from == noEncoding && to != noEncoding:
		return []string{strayByte}
	case from == unicodeEncoding && to == unicodeEncoding:
		return []string{"é", "😀"}
	case from == unicodeEncoding:
		return []string{"東", "😀", "é"}
	case table != nil && from != to:
		letter := table.DecodeByte(0xe4)
		for b := 0xff; b >= 0xa0; b-- {
			if r := table.DecodeByte(byte(b)); r != utf8.RuneError && lacks(to, r) == Refused {
				letter = r
			}
		}
		return []string{string(letter)}
	}
	return nil
}

// lacks says whether an encoding refuses a character beyond ASCII.
func lacks(encoding string, r rune) Outcome {
	const firstEmoji, lastEmoji = 0x1f300, 0x1faff
	table := singleByte[encoding]
	switch {
	case encoding == unicodeEncoding:
		return Kept
	case table == nil && isEUC(encoding) && r >= firstEmoji && r <= lastEmoji:
		return Refused
	case table == nil, encoding == "KOI8U" && strings.ContainsRune("ўЎ╝╬", r), encoding == "WIN1255" && r == 0x5ba:
		return Unknown // the published tables of those two disagree on these
	case r < 0xa0 && !strings.HasPrefix(encoding, "WIN") && !strings.HasPrefix(encoding, "KOI"):
		return Kept // ISO 8859 has the C1 controls
	}
	if _, ok := table.EncodeRune(r); ok && r != utf8.RuneError {
		return Kept
	}
	return Refused
}

// convert says whether text gets from one encoding to another. It is in UTF-8,
// or as it was stored where the publisher has no encoding.
func convert(text, from, to string) reading {
	if convertible(from, to) {
		return accepted
	}
	result := accepted
	for i, r := range text {
		if r < utf8.RuneSelf {
			continue
		}
		if from == noEncoding {
			return validate(text, to)
		}
		switch lacks(to, r) {
		case Refused:
			bytes := text[i : i+utf8.RuneLen(r)]
			if table := singleByte[from]; table != nil {
				b, _ := table.EncodeRune(r)
				bytes = string([]byte{b})
			}
			message := fmt.Sprintf(`character with byte sequence %%s in encoding "%s" has no equivalent in encoding "%s"`, from, to)
			return refusesValue(Encoding, message, hexBytes(bytes))
		case Unknown:
			result = reading{outcome: Unknown, kind: Encoding}
		case Kept, Changed:
		}
	}
	return result
}

// validate says whether bytes that are not all ASCII pass for text in an encoding.
func validate(bytes, encoding string) reading {
	for i := 0; i < len(bytes); {
		r, size := utf8.DecodeRuneInString(bytes[i:])
		if r == 0 || encoding == unicodeEncoding && r == utf8.RuneError && size == 1 {
			end := min(len(bytes), i+sequenceLength(bytes[i]))
			return refusesValue(Encoding, `invalid byte sequence for encoding "`+encoding+`": %s`, hexBytes(bytes[i:end]))
		}
		i += size
	}
	if encoding == unicodeEncoding {
		return accepted
	}
	return reading{outcome: Unknown, kind: Encoding}
}

// sequenceLength is the length that the first byte of a UTF-8 character announces.
func sequenceLength(first byte) int {
	switch {
	case first&0xe0 == 0xc0:
		return 2
	case first&0xf0 == 0xe0:
		return 3
	case first&0xf8 == 0xf0:
		return 4
	}
	return 1
}

func hexBytes(bytes string) string { return fmt.Sprintf("%# x", bytes) }

// bytesPerCharacter is the most that one character takes in an encoding.
func bytesPerCharacter(encoding string) int {
	if encoding == noEncoding || singleByte[encoding] != nil {
		return 1
	}
	return utf8.UTFMax
}

// storedEncoding is the encoding of the bytes that a subscriber stores.
func storedEncoding(from, to string) string {
	if to == noEncoding {
		return from
	}
	return to
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
