// Package textfile reads text files as people save them: with or without a
// byte order mark, in UTF-8 or UTF-16, with any line ending.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Read returns the text of a file of at most limit bytes, as [Decode] does.
// It reads no further than the limit, so pipes and devices are safe to name.
// Errors name the path and never quote the content.
func Read(path string, limit int64) (string, error) {
	text, err := read(path, limit)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func read(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("larger than the limit of %s", humanize.IBytes(uint64(limit)))
	}
	return Decode(data)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns data as UTF-8 with no byte order mark and "\n" line endings.
// It refuses other encodings and NUL bytes rather than guess.
func Decode(data []byte) (string, error) {
	text := string(data)
	if order := utf16Order(data); order != nil {
		var ok bool
		if text, ok = fromUTF16(data, order); !ok {
			return "", errors.New("not valid UTF-16; save the file as UTF-8")
		}
	}
	text = lineEnds.Replace(strings.TrimLeft(text, "\ufeff"))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d has a NUL byte; this is not text in UTF-8 or UTF-16", number)
		}
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("line %d is not valid UTF-8; save the file as UTF-8", number)
		}
	}
	return text, nil
}

// utf16Order recognises UTF-16 by its mark, or by starting with two characters
// of one byte each. It returns nil for anything else.
func utf16Order(data []byte) binary.ByteOrder {
	narrow := func(low, high int) bool {
		return len(data) >= 4 && data[low] != 0 && data[high] == 0 && data[low+2] != 0 && data[high+2] == 0
	}
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), narrow(0, 1):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), narrow(1, 0):
		return binary.BigEndian
	}
	return nil
}

// fromUTF16 reports false for half a unit or half a surrogate pair, which the
// usual decoders would silently replace.
func fromUTF16(data []byte, order binary.ByteOrder) (string, bool) {
	if len(data)%2 != 0 {
		return "", false
	}
	var b strings.Builder
	for i := 0; i < len(data); i += 2 {
		r := rune(order.Uint16(data[i:]))
		if utf16.IsSurrogate(r) {
			if i += 2; i == len(data) {
				return "", false
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[i:]))); r == utf8.RuneError {
				return "", false
			}
		}
		b.WriteRune(r)
	}
	return b.String(), true
}
