package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pagelink"
)

//go:embed templates static
var files embed.FS

// view is a template with its data.
type view struct {
	Template string
	// Tab is the entry of the navigation that it belongs to.
	Tab, Title string
	Data       any
}

// templates are parsed on first use, as most commands serve no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"ago":    humanize.Time,
		"stamp":  stamp,
		"size":   size,
		"count":  count,
		"join":   strings.Join,
		"ofPair": ofPair,
		"spaced": func(word any) string { return strings.ReplaceAll(fmt.Sprint(word), "-", " ") },
		"major":  func(version int) int { return version / 10000 },
	}).ParseFS(files, "templates/*.html"))
})

func render(v view, now time.Time) ([]byte, error) {
	var html, printable bytes.Buffer
	frame := struct {
		view
		Now time.Time
	}{v, now}
	if err := templates().ExecuteTemplate(&html, "top", frame); err != nil {
		return nil, err
	}
	if err := templates().ExecuteTemplate(&html, v.Template, v.Data); err != nil {
		return nil, err
	}
	if err := templates().ExecuteTemplate(&html, "bottom", frame); err != nil {
		return nil, err
	}
	// HTML escaping lets control characters and changes of writing direction
	// through. Spelling them out here leaves no template the chance to forget it.
	for line := range strings.Lines(html.String()) {
		printable.WriteString(ident.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return printable.Bytes(), nil
}

// assets serves the style, the script and the icon. Browsers ask each time whether they have changed.
func assets() http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := path.Join("static", path.Base(r.PathValue("file")))
		content, err := files.ReadFile(name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

func size(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// ofPair returns the address of a list, narrowed to one pair.
func ofPair(list, pair string) string {
	return pagelink.Relative.View(list, url.Values{"pair": {pair}})
}
