package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/textfile"
	"github.com/schemalag/schemalag/internal/twin"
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

// writePrivate is writeFile with mode 0600, whatever the old file had.
func writePrivate(path string, data []byte, force bool) error {
	if err := mayWrite(path, force); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err == nil {
		defer func() { _ = file.Cleanup() }()
		if _, err = file.Write(data); err == nil {
			err = file.CloseAtomicallyReplace()
		}
	}
	if err != nil {
		return fmt.Errorf("%s could not be written: %w", path, err)
	}
	return nil
}

// decodeSnapshot reads a snapshot file, or the snapshots in a bundle.
func decodeSnapshot(path, text string) (file catalog.File, err error) {
	if data := []byte(text); twin.IsBundle(data) {
		var blueprint twin.Blueprint
		blueprint, err = twin.Decode(data)
		file = blueprint.Originals()
	} else {
		file, err = catalog.Decode(data)
	}
	if err != nil {
		return catalog.File{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// readSchema reads a snapshot, a bundle or a dump, and knows what is often given instead.
func readSchema(path string, limit int64) (string, error) {
	if secrets.MatchString(path) {
		return "", hinted{errors.New("expected a file, not a DSN"), "Pass DSNs with --publisher and --subscriber."}
	}
	text, err := textfile.Read(path, limit)
	if err != nil && isArchive(path) {
		return "", hinted{fmt.Errorf("%s is an archive, not plain text", path), "Unpack it, or for pg_dump's own formats run pg_restore --schema-only --file schema.sql on it."}
	}
	return text, err
}

// isArchive knows gzip, and pg_dump's custom, tar and directory formats.
func isArchive(path string) bool {
	if _, err := os.Stat(filepath.Join(path, "toc.dat")); err == nil {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	start, _ := io.ReadAll(io.LimitReader(f, 8))
	return slices.ContainsFunc([]string{"\x1f\x8b", "PGDMP", "toc.dat\x00"}, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

// isJSON tells a snapshot or a bundle from SQL.
func isJSON(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

// readBlueprint reads a bundle, or a dump of each side. A subscription, if given,
// is the only link. Publications plan one, which a bundle must already have.
func readBlueprint(bundle, publisherDump, subscriberDump, subscription string, publications []string) (twin.Blueprint, error) {
	switch {
	case bundle != "" && publisherDump+subscriberDump != "":
		return twin.Blueprint{}, errors.New("give a bundle or dumps, not both")
	case bundle != "":
		return readBundle(bundle, subscription, publications)
	case publisherDump == "" || subscriberDump == "":
		return twin.Blueprint{}, hinted{errors.New("a twin needs a dump of each side"), "Pass --publisher-dump FILE and --subscriber-dump FILE. They may name the same file."}
	}
	publisher, err := readDump(publisherDump)
	if err != nil {
		return twin.Blueprint{}, err
	}
	subscriber := publisher // a pipe can be read only once
	if subscriberDump != publisherDump {
		if subscriber, err = readDump(subscriberDump); err != nil {
			return twin.Blueprint{}, err
		}
	}
	return twin.FromDumps(publisher, subscriber, subscription, publications)
}

func readBundle(path, subscription string, publications []string) (twin.Blueprint, error) {
	text, err := readSchema(path, twin.MaxBundleBytes)
	if err != nil {
		return twin.Blueprint{}, err
	}
	blueprint, err := twin.Decode([]byte(text))
	if err != nil {
		return blueprint, fmt.Errorf("%s: %w", path, err)
	}
	if len(publications) > 0 && !slices.Equal(publications, blueprint.Publications) {
		return blueprint, hinted{fmt.Errorf("%s was not made for these publications", path), "Pass --publication to snapshot --bundle."}
	}
	if subscription != "" {
		blueprint.Subscription, blueprint.Publications = subscription, nil
		blueprint.Links = slices.DeleteFunc(blueprint.Links, func(l twin.Link) bool { return l.Name != subscription })
		if len(blueprint.Links) == 0 {
			return blueprint, fmt.Errorf("%s has no subscription %q", path, subscription)
		}
	}
	return blueprint, nil
}

func readDump(path string) (twin.Dump, error) {
	text, err := readSchema(path, migration.MaxDumpBytes)
	if err == nil && isJSON(text) {
		err = hinted{fmt.Errorf("%s is JSON, not what pg_dump --schema-only writes", path), "A bundle goes after --bundle."}
	}
	return twin.Dump{Name: path, Text: text}, err
}

// sides yields the snapshots that a file has, the publisher's first.
func sides(file catalog.File) iter.Seq2[diff.Side, *catalog.Snapshot] {
	return func(yield func(diff.Side, *catalog.Snapshot) bool) {
		if (file.Publisher == nil || yield(diff.Publisher, file.Publisher)) && file.Subscriber != nil {
			yield(diff.Subscriber, file.Subscriber)
		}
	}
}
