package twin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

const (
	bundleFormat  = "schemalag-bundle"
	bundleVersion = 1
	// MaxBundleBytes limits a bundle file.
	MaxBundleBytes = 256 << 20
)

var errTooLarge = fmt.Errorf("a bundle may have up to %d MB", MaxBundleBytes>>20)

type bundleHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type bundle struct {
	bundleHeader
	Blueprint
	// Catalogs is a snapshot file.
	Catalogs json.RawMessage `json:"catalogs,omitempty"`
}

// Encode returns the bundle file.
func (b Blueprint) Encode() ([]byte, error) {
	var catalogs, file bytes.Buffer
	if originals := b.Originals(); originals.Publisher != nil {
		if err := originals.Encode(&catalogs); err != nil {
			return nil, err
		}
	}
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(bundle{bundleHeader{bundleFormat, bundleVersion}, b, catalogs.Bytes()}); err != nil {
		return nil, err
	}
	if file.Len() > MaxBundleBytes {
		return nil, errTooLarge
	}
	return file.Bytes(), nil
}

// IsBundle reports whether data begins as a bundle does. It may still be damaged.
func IsBundle(data []byte) bool {
	head := bytes.TrimSpace(data[:min(len(data), 200)])
	if !bytes.HasPrefix(head, []byte("{")) {
		return false
	}
	var header bundleHeader
	return bytes.Contains(head, []byte(`"`+bundleFormat+`"`)) || json.Unmarshal(data, &header) == nil && header.Format == bundleFormat
}

// Decode reads what [Blueprint.Encode] wrote. It refuses a file that is damaged or incomplete.
func Decode(data []byte) (Blueprint, error) {
	if len(data) > MaxBundleBytes {
		return Blueprint{}, errTooLarge
	}
	if !IsBundle(data) {
		return Blueprint{}, errors.New("not a bundle: write one with snapshot --bundle")
	}
	var header bundleHeader
	if err := json.Unmarshal(data, &header); err != nil {
		return Blueprint{}, fmt.Errorf("damaged bundle: %w", err)
	}
	if header.Version != bundleVersion {
		return Blueprint{}, fmt.Errorf("the bundle has format version %d, and this schemalag reads %d", header.Version, bundleVersion)
	}
	var file bundle
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil {
		return Blueprint{}, fmt.Errorf("damaged bundle: %w", err)
	}
	if file.Catalogs != nil {
		originals, err := catalog.Decode(file.Catalogs)
		if err != nil {
			return Blueprint{}, fmt.Errorf("damaged bundle: %w", err)
		}
		file.Publisher.Snapshot, file.Subscriber.Snapshot = originals.Publisher, originals.Subscriber
	}
	if err := file.validate(); err != nil {
		return Blueprint{}, fmt.Errorf("damaged bundle: %w", err)
	}
	return file.Blueprint, nil
}

func (b Blueprint) validate() error {
	for _, site := range []Site{b.Publisher, b.Subscriber} {
		if site.Database.Name == "" || !site.has(site.Database.Owner) || !site.has(site.Founder) {
			return errors.New("a side lacks its database or its roles")
		}
		for _, sample := range site.Samples {
			if slices.ContainsFunc(sample.Rows, func(row []*string) bool { return len(row) != len(sample.Columns) }) {
				return fmt.Errorf("a row of %s does not fit its columns", sample.Table)
			}
		}
	}
	if (b.Publisher.Snapshot == nil) != (b.Subscriber.Snapshot == nil) {
		return errors.New("it has the catalog of one side only")
	}
	if len(b.Links) == 0 {
		return errors.New("it has no link")
	}
	for _, link := range b.Links {
		if link.Name == "" || len(link.Publications) == 0 || !b.Subscriber.has(link.Owner) {
			return errors.New("a link lacks its name, owner or publications")
		}
	}
	return nil
}

func (s Site) has(role string) bool { return s.role(role).Name != "" }

// role returns the role of that name, or the zero Role.
func (s Site) role(name string) Role {
	if i := slices.IndexFunc(s.Roles, func(r Role) bool { return r.Name == name }); i >= 0 {
		return s.Roles[i]
	}
	return Role{}
}
