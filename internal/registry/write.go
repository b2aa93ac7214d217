package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/schemalag/schemalag/catalog"
)

// Add writes the versions that the verdicts accept as new, each whole or not at
// all. It replaces no file. The caller decides whether a refusal stops the rest.
func (r *Registry) Add(verdicts []Verdict) error {
	type addition struct {
		path string
		data []byte
	}
	var additions []addition
	for _, v := range verdicts {
		if v.Compatible && v.Change != Unchanged {
			numbered := *v.Version
			numbered.Number = v.Number
			data := numbered.Encode()
			if _, err := Parse(data); err != nil {
				return fmt.Errorf("%s cannot be registered: %w", v.Subject, err)
			}
			additions = append(additions, addition{r.Path(v.Subject, v.Number), data})
		}
	}
	if _, err := os.Stat(filepath.Join(r.Dir, settingsFile)); errors.Is(err, fs.ErrNotExist) {
		if err := r.SetDefault(r.Default); err != nil {
			return err
		}
	}
	for _, a := range additions {
		if err := create(a.path, a.data); err != nil {
			return fmt.Errorf("%s could not be written: %w", a.path, err)
		}
	}
	return nil
}

func create(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err := pending.Write(data); err != nil {
		return err
	}
	if err := pending.Sync(); err != nil {
		return err
	}
	// A link, unlike a rename, fails if the name is taken. Some file systems have none.
	switch err := os.Link(pending.Name(), path); {
	case errors.Is(err, fs.ErrExist):
		return errors.New("another command has just added that number; run this one again")
	case err != nil:
		return pending.CloseAtomicallyReplace()
	}
	return nil
}

// SetDefault sets the mode of the subjects that have none of their own.
func (r *Registry) SetDefault(mode Mode) error { return set(r.Dir, mode, nil) }

// Set sets a subject's mode, unless that is empty, and its mark, unless that is nil.
func (r *Registry) Set(subject catalog.Name, mode Mode, unshared *bool) error {
	return set(filepath.Join(r.Dir, Folder(subject)), mode, unshared)
}

func set(folder string, mode Mode, unshared *bool) error {
	path := filepath.Join(folder, settingsFile)
	text, err := editSettings(path, mode, unshared)
	if err != nil {
		return err
	}
	if err = os.MkdirAll(folder, 0o777); err == nil {
		err = renameio.WriteFile(path, []byte(text), 0o666, renameio.WithTempDir(folder))
	}
	if err != nil {
		return fmt.Errorf("%s could not be written: %w", path, err)
	}
	return nil
}
