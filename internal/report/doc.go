// Package report writes every command's result in every format, and decides
// the exit code. docs/output.md is the contract.
//
// A command fills in a [Document] and hands it to a [Printer]. The document
// lays itself out once, in a few kinds of block, and each format knows only how
// to write those. Documents hold raw text: escaping is the format's job, so
// that no document can forget it.
package report

//go:generate go run ./genrules ../../docs/rules.md
