package page

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/store"
)

const maxPage = 100_000

// pager is a reader's place in a long list.
type pager struct {
	Number int
	// Previous and Next are addresses, or empty at the ends.
	Previous, Next string

	view  string
	query url.Values
	size  int
}

func newPager(view string, query url.Values, size int) (pager, error) {
	p := pager{Number: 1, view: view, query: query, size: size}
	if query.Has("page") {
		var err error
		if p.Number, err = strconv.Atoi(query.Get("page")); err != nil || p.Number < 1 || p.Number > maxPage {
			return p, refusal{http.StatusBadRequest, fmt.Sprintf("The page has to be a number from 1 to %d.", maxPage)}
		}
	}
	if p.Number > 1 {
		p.Previous = p.address(p.Number - 1)
	}
	return p, nil
}

func (p *pager) address(number int) string {
	query := maps.Clone(p.query)
	query.Set("page", strconv.Itoa(number))
	return pagelink.Relative.View(p.view, query)
}

// window asks the store for one item more than fits, which tells whether a page follows.
func (p *pager) window(pair string) store.Window {
	return store.Window{Pair: pair, Offset: (p.Number - 1) * p.size, Limit: p.size + 1}
}

// fit returns as many of the items as a page takes, and notes whether there are more.
func fit[T any](p *pager, items []T) []T {
	if len(items) <= p.size {
		return items
	}
	p.Next = p.address(p.Number + 1)
	return items[:p.size]
}

// pageOf returns the reader's page of a whole list.
func pageOf[T any](p *pager, all []T) []T { return fit(p, all[min(p.window("").Offset, len(all)):]) }

// firstOf returns at most n items, and how many are left out.
func firstOf[T any](items []T, n int) ([]T, int) {
	n = min(n, len(items))
	return items[:n], len(items) - n
}
