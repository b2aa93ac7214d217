package main

import (
	"os"
	"runtime/debug"
)

// heapGrowth is by how many percent the daemon's heap may grow between two collections.
const heapGrowth = 40

// keepHeapSmall trades a little CPU time in the daemon's rare busy moments for
// the memory that it would hold all the time. GOGC overrides it.
func keepHeapSmall() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowth)
	}
}
