// Package pagelink makes the addresses of the status page's views, for the page
// itself and for the messages that link to it.
package pagelink

import "net/url"

// Base is the address of the page, with no slash at its end. The zero value
// stands for no page, and all its addresses are empty.
type Base string

// Relative is the base for links between views. They all lie in one folder, with
// names in the query, so that neither a proxy's prefix nor a slash in a name matters.
const Relative Base = "."

// Link returns the address of a link's view.
func (b Base) Link(pair, name string) string {
	return b.View("link", url.Values{"pair": {pair}, "name": {name}})
}

// Incident returns the address of an incident's view.
func (b Base) Incident(id string) string { return b.View("incident", url.Values{"id": {id}}) }

// View returns the address of any view.
func (b Base) View(name string, query url.Values) string {
	switch {
	case b == "":
		return ""
	case len(query) == 0:
		return string(b) + "/" + name
	}
	return string(b) + "/" + name + "?" + query.Encode()
}
