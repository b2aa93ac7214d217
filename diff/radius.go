package diff

import "github.com/schemalag/schemalag/catalog"

// Radius fills in the [Reach] of each finding, and changes nothing else. subscriber may be nil.
func Radius(findings []Finding, subscriber *catalog.Snapshot, promises []Promise) {
	for i := range findings {
		findings[i].DependentsUnknown = subscriber == nil || subscriber.Dependents == nil
	}
}
