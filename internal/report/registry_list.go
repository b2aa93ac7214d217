package report

import (
	"fmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/registry"
)

// Subjects is the result of registry list and registry mode.
type Subjects struct {
	Dir     string
	Default registry.Mode
	// Done says what was set, if anything was.
	Done     string
	Subjects []*registry.Subject
	// Versions asks for each version's changes.
	Versions bool
	Damage   []string
}

type subjectJSON struct {
	Subject catalog.Name `json:"subject"`
	registry.Settings
	First    registry.First `json:"upgrade_first"`
	Folder   string         `json:"folder"`
	Latest   int            `json:"latest"`
	Gone     bool           `json:"gone"`
	Versions []versionJSON  `json:"versions,omitempty"`
}

type versionJSON struct {
	Number  int      `json:"number"`
	Columns int      `json:"columns"`
	Changes []string `json:"changes"`
}

func (l Subjects) page() page {
	subjects, versions := []subjectJSON{}, 0
	for _, s := range l.Subjects {
		entry := subjectJSON{s.Name, s.Settings, s.Mode.First(), registry.Folder(s.Name), len(s.Versions), s.Latest().Gone, nil}
		for i := 0; l.Versions && i < len(s.Versions); i++ {
			var changes []string
			if i > 0 {
				changes = registry.Changes(s.Versions[i-1], s.Versions[i])
			}
			entry.Versions = append(entry.Versions, versionJSON{i + 1, s.Versions[i].Sent(), orEmpty(changes)})
		}
		subjects, versions = append(subjects, entry), versions+len(s.Versions)
	}
	p := page{
		kind: "registry-subjects", headline: l.Done, annotations: annotateDamage(l.Damage),
		metrics: []metric{{"subjects", len(subjects)}, {"versions", versions}, {"damaged", len(l.Damage)}},
		body: func(w writer, all bool) {
			layOutSubjects(w, subjects)
			layOutDamage(w, l.Damage)
			w.footer(fmt.Sprintf("The default mode is %s: %s", l.Default, l.Default.First().Words()))
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Registry string        `json:"registry"`
				Default  registry.Mode `json:"default_mode"`
				Subjects []subjectJSON `json:"subjects"`
				Damage   []string      `json:"damage"`
			}{e, l.Dir, l.Default, subjects, orEmpty(l.Damage)}
		},
	}
	if len(l.Damage) > 0 {
		p.code, p.headline = Unknown, join("; ", damaged(l.Damage), l.Done)
	} else if l.Done == "" {
		p.headline = fmt.Sprintf("%s with %s in %s", count(len(subjects), "subject"), count(versions, "version"), l.Dir)
	}
	return p
}

func layOutSubjects(w writer, subjects []subjectJSON) {
	var rows [][]string
	for _, s := range subjects {
		rows = append(rows, []string{s.Subject.String(), fmt.Sprint(s.Latest), string(s.Mode), join("; ",
			when(s.Gone, "no longer published"), when(s.Mode != registry.None, s.First.Words()), when(s.Unshared, "read by no other team"),
			when(s.Mode == registry.None && !s.Unshared, "fails every check until it is marked --unshared"))})
	}
	if len(rows) > 0 {
		w.table([]string{"Subject", "Version", "Mode", "Meaning"}, rows)
	}
	for _, s := range subjects {
		for _, v := range s.Versions {
			if w.item("", s.Subject.String(), fmt.Sprint("version ", v.Number), count(v.Columns, "column")); len(v.Changes) > 0 {
				w.list(v.Changes)
			}
		}
	}
}

func damaged(damage []string) string {
	return "The registry is damaged: " + count(len(damage), "subject") + " could not be read"
}

func layOutDamage(w writer, damage []string) {
	if len(damage) > 0 {
		w.section("Damage")
		w.list(damage)
	}
}

func annotateDamage(damage []string) (all []annotation) {
	for _, fault := range damage {
		a := annotateFailure([]string{fault}, "")
		a.title = "open: the registry is damaged"
		all = append(all, a)
	}
	return all
}
