package main

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/textfile"
)

// maxSnapshotFile is about ten times what both sides take at 10,000 tables.
const maxSnapshotFile = 512 << 20

var errOneLink = hinted{errors.New("a file holds one link, and the config has several"), "Choose one with --link NAME."}

// mayWrite says early why a file could not be written.
func mayWrite(path string, force bool) error {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("%s cannot be written: %w", path, err)
		}
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s exists, and is not a plain file", path)
	case !force:
		return hinted{fmt.Errorf("%s exists already", path), "Choose another name, or pass --force."}
	}
	return nil
}

// writeFile leaves either the whole new file or the old one.
func writeFile(path string, data []byte, force bool) error {
	if err := mayWrite(path, force); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("%s could not be written: %w", path, err)
	}
	return nil
}

func readSnapshot(path string) (catalog.File, error) {
	text, err := textfile.Read(path, maxSnapshotFile)
	if err != nil {
		return catalog.File{}, err
	}
	file, err := catalog.Decode([]byte(text))
	if err != nil {
		return file, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// sides yields the snapshots that a file has, the publisher's first.
func sides(file catalog.File) iter.Seq2[diff.Side, *catalog.Snapshot] {
	return func(yield func(diff.Side, *catalog.Snapshot) bool) {
		if (file.Publisher == nil || yield(diff.Publisher, file.Publisher)) && file.Subscriber != nil {
			yield(diff.Subscriber, file.Subscriber)
		}
	}
}
