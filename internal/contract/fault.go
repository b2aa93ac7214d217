package contract

import (
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/internal/spelling"
)

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Fault is what is wrong with a contract file. Its Line is 0 if it is the whole file's.
type Fault struct {
	Place
	Message string
}

func (f Fault) Error() string { return f.Place.String() + ": " + f.Message }

func (f Fault) String() string { return f.Error() }

// among returns the known word that word is a way to write, or "".
func among[W ~string](word string, known []W) W {
	word = spelling.Fold(word)
	for _, k := range known {
		if strings.EqualFold(word, string(k)) {
			return k
		}
	}
	return ""
}
