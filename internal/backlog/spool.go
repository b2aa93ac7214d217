package backlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
)

// spoolMemory is how much of a transaction is held before it goes to disk.
const spoolMemory = 1 << 20

// spool holds one transaction's records until its end shows whether they are
// wanted. Its file has no name, so nothing is left of it however the process ends.
type spool struct {
	// dir is where the file is made; empty means the folder for temporary files.
	dir     string
	file    *os.File
	spilled int64
	tail    bytes.Buffer
}

func (s *spool) add(record Record) error {
	if err := json.NewEncoder(&s.tail).Encode(record); err != nil || s.tail.Len() < spoolMemory {
		return err
	}
	if s.file == nil {
		var err error
		if s.file, err = os.CreateTemp(s.dir, ".schemalag-*"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	n, err := s.file.WriteAt(s.tail.Bytes(), s.spilled)
	s.spilled += int64(n)
	s.tail.Reset()
	return err
}

// each visits the records as lines of JSON, numbered from 1.
func (s *spool) each(visit func(number int, line []byte) error) error {
	var all io.Reader = bytes.NewReader(s.tail.Bytes())
	if s.spilled > 0 {
		all = io.MultiReader(io.NewSectionReader(s.file, 0, s.spilled), all)
	}
	lines := bufio.NewReader(all)
	for number := 1; ; number++ {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(number, line)
		}
		if err != nil {
			return err
		}
	}
}

func (s *spool) reset() {
	s.spilled = 0
	s.tail.Reset()
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted any more
	}
}
