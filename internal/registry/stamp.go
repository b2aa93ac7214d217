package registry

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Stamp changes when a registry's files do.
type Stamp [sha256.Size]byte

// StampOf looks at names, sizes and times, and reads no file. It follows
// symbolic links, by which deployments swap a whole folder.
func StampOf(dir string) Stamp {
	h := sha256.New()
	describe(h, dir, 2)
	return Stamp(h.Sum(nil))
}

func describe(w io.Writer, path string, levels int) {
	info, err := os.Stat(path)
	if err != nil {
		_, _ = fmt.Fprintln(w, err)
		return
	}
	_, _ = fmt.Fprintln(w, path, info.Size(), info.Mode(), info.ModTime().UnixNano())
	if info.IsDir() && levels > 0 {
		entries, err := visible(path)
		_, _ = fmt.Fprintln(w, err)
		for _, entry := range entries {
			describe(w, filepath.Join(path, entry.Name()), levels-1)
		}
	}
}
