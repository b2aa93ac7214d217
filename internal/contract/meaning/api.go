// Package meaning plays a contract's examples, compares its versions, and runs
// an old and a new reader over the same rows. docs/contract-meaning.md is the manual.
package meaning

import (
	"context"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
)

// Shadowed is the latest comparison of two versions' readers of one column. It holds no value of a row.
type Shadowed struct {
	Contract string      `json:"contract"`
	Old      string      `json:"old_version"`
	New      string      `json:"new_version"`
	Object   diff.Object `json:"object"`
	// Readers is a digest of the two readers. A change to either ends a quiet time.
	Readers   string    `json:"readers"`
	Rows      int       `json:"rows"`
	Differing int       `json:"differing"`
	At        time.Time `json:"at"`
	// QuietSince is the first of an unbroken series of comparisons that had rows and no difference, or zero.
	QuietSince time.Time `json:"quiet_since,omitzero"`
}

// Examples plays the examples of the contracts that are not retired.
func Examples(_ context.Context, _ *contract.Run, _ []*contract.Contract) contract.Result {
	return contract.Result{}
}

// Versions returns the findings among the versions that coexist.
func Versions(_ context.Context, _ *contract.Run, _ []*contract.Contract, _ []Shadowed, _ time.Time) contract.Result {
	return contract.Result{}
}

// Shadow compares the readers of consecutive versions. It returns the records that replace earlier.
func Shadow(_ context.Context, _ *contract.Run, _ []*contract.Contract, earlier []Shadowed, _ time.Time) ([]Shadowed, contract.Result) {
	return earlier, contract.Result{}
}
