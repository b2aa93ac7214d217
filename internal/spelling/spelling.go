// Package spelling finds the word that someone meant, for errors about configs and contracts.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Fold makes nullMeans, null_means and "Null means" one word.
func Fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// Nearest returns the known word that word may be a slip for, or "".
func Nearest[W ~string](word string, known []W) W {
	const longest, lettersPerSlip, mostSlips = 64, 3, 3
	word = Fold(word)
	if len(word) > longest {
		return ""
	}
	var best W
	least := mostSlips + 1
	for _, k := range known {
		folded := Fold(string(k))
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

// Suggest ends the sentence that says that word is not one of known.
func Suggest[W ~string](word string, known []W) string {
	if near := Nearest(word, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	const maxListed = 12
	words := make([]string, len(known))
	for i, k := range known {
		words[i] = string(k)
	}
	if len(words) > maxListed {
		return fmt.Sprintf("expected %s or one of %d more", strings.Join(words[:maxListed], ", "), len(words)-maxListed)
	}
	return "expected one of " + strings.Join(words, ", ")
}
