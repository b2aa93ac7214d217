// Command genrules writes the rule reference to the file that it is given.
package main

import (
	"log"
	"os"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: genrules FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(report.Rules(diff.Rules()).Reference()), 0o644); err != nil {
		log.Fatal(err)
	}
}
