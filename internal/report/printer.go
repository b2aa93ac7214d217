package report

import "io"

// Document is a command's result.
type Document interface{ page() page }

type page struct{}

// Printer writes documents.
type Printer struct {
	Out    io.Writer
	Format Format
	// All shows harmless and acknowledged findings, and folds nothing.
	All bool
}

// Print writes a document and returns its exit code, which is [Unknown] if it
// could not be written.
func (p Printer) Print(doc Document) (Code, error) { return Unknown, nil }
func (Report) page() page                          { return page{} }
func (History) page() page                         { return page{} }
func (Doctor) page() page                          { return page{} }
func (Saved) page() page                           { return page{} }
func (Acks) page() page                            { return page{} }
func (Outcomes) page() page                        { return page{} }
func (Failure) page() page                         { return page{} }
func (Rules) page() page                           { return page{} }
func Explain(name string) (Document, error)        { return nil, nil }
