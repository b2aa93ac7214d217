package contract

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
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

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold makes nullMeans, null_means and "Null means" one word.
func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// among returns the known word that word is a way to write, or "".
func among[W ~string](word string, known []W) W {
	word = fold(word)
	for _, k := range known {
		if strings.EqualFold(word, string(k)) {
			return k
		}
	}
	return ""
}

// nearest returns the known word that word may be a slip for, or "".
func nearest[W ~string](word string, known []W) W {
	const longest, lettersPerSlip, mostSlips = 64, 3, 3
	word = fold(word)
	if len(word) > longest {
		return ""
	}
	var best W
	least := mostSlips + 1
	for _, k := range known {
		folded := fold(string(k))
		d := levenshtein.ComputeDistance(word, folded)
		if d < least && (d <= 1 || d <= len(folded)/lettersPerSlip || swapped(word, folded)) {
			best, least = k, d
		}
	}
	return best
}

// swapped reports whether two neighbouring letters have changed places.
func swapped(a, b string) bool {
	for i := 1; i < len(a); i++ {
		if a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:] == b {
			return true
		}
	}
	return false
}

// suggest ends the sentence that says that word is not one of known.
func suggest[W ~string](word string, known []W) string {
	if near := nearest(word, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	words := make([]string, len(known))
	for i, k := range known {
		words[i] = string(k)
	}
	return "expected one of " + strings.Join(words, ", ")
}
