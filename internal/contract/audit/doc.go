// Package audit holds catalogs and rows to contracts. [Structure] judges snapshots,
// and [Rows] reads real rows through the fence. docs/contract-checks.md says what
// is checked, and what is read for it.
package audit
