package migration

import (
	"regexp"
	"slices"
	"strings"
)

// section is a part of a file that migrates up.
type section struct {
	Place
	text string
	// optOut is set where the file asks its tool for no transaction.
	optOut bool
}

// marker is a comment that speaks to a tool. Its words are in lower case.
type marker struct {
	tool  tool
	words []string
}

var (
	markerLine  = regexp.MustCompile(`(?i)^\s*--\s*(\+goose\s|\+migrate\s|migrate:)(.*)`)
	markerTools = map[string]tool{"+goose": goose, "+migrate": sqlMigrate, "migrate:": dbmate}
)

func markerOf(line string) (marker, bool) {
	if !strings.HasPrefix(strings.TrimSpace(line), "--") {
		return marker{}, false
	}
	match := markerLine.FindStringSubmatch(line)
	if match == nil {
		return marker{}, false
	}
	m := marker{markerTools[strings.ToLower(strings.TrimSpace(match[1]))], strings.Fields(strings.ToLower(match[2]))}
	// "-- migrate: up to ten rows" is a remark.
	return m, m.tool != "" && len(m.words) > 0 && (m.tool != dbmate || match[2][0] != ' ' && (m.words[0] == "up" || m.words[0] == "down"))
}

// sections returns what migrates up, with placeholders filled in.
func (r *reader) sections(s source) ([]section, error) {
	whole := section{Place: Place{s.name, 1}, text: s.text, optOut: s.settings.noTransaction}
	switch {
	case s.tool == goose || s.tool == dbmate || s.tool == sqlMigrate:
		return r.markedSections(s)
	case s.tool == flyway && s.settings.skipped:
		r.note("%s is left out, since its .conf file has shouldExecute=false.", s.name)
		return nil, nil
	case s.tool == flyway && !s.settings.noPlaceholders:
		var err error
		if whole.text, err = r.fillFlyway(whole); err != nil {
			return nil, err
		}
	}
	return []section{whole}, nil
}

// markedSections goes by lines, as the tools do, so a down-section need not be SQL.
func (r *reader) markedSections(s source) ([]section, error) {
	var sections []section
	texts := []*strings.Builder{{}} // what comes before the first marker, and then each section's
	var down, envsub, optOut bool
	at := Place{s.name, 0}
	for line := range strings.Lines(s.text) {
		at.Line++
		var err error
		switch m, ok := markerOf(line); {
		case !ok && envsub && !down:
			line, err = r.fillGoose(at, line)
		case !ok:
		case m.tool != s.tool:
			err = at.errorf("a marker of %s, in a file of %s", m.tool, s.tool)
		case m.words[0] == "up" && len(sections) > 0 && s.tool == goose:
			err = at.errorf("goose allows one Up in a file")
		case m.words[0] == "up":
			optOut := slices.Contains(m.words, "transaction:false") || slices.Contains(m.words, "notransaction")
			sections, texts, down = append(sections, section{Place: at, optOut: optOut}), append(texts, new(strings.Builder)), false
		case m.words[0] == "down":
			down = true
		default:
			switch annotation := strings.Join(m.words, " "); annotation {
			case "no transaction":
				optOut = true
			case "envsub on", "envsub off":
				envsub = annotation == "envsub on"
			case "statementbegin", "statementend":
			default:
				err = at.errorf("%s has no annotation %.30q", s.tool, annotation)
			}
		}
		if err != nil {
			return nil, err
		} else if !down {
			texts[len(texts)-1].WriteString(line)
		}
	}
	start := Place{s.name, 1}
	if len(sections) == 0 {
		return nil, start.errorf("%s needs an up-section, and the file has none", s.tool)
	}
	if stray, err := split(start, texts[0].String()); err != nil {
		return nil, err
	} else if len(stray) > 0 {
		return nil, stray[0].errorf("%s allows no statement before the up-section", s.tool)
	}
	for i := range sections {
		sections[i].text, sections[i].optOut = texts[i+1].String(), sections[i].optOut || optOut
	}
	return sections, nil
}
