package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/textfile"
)

const (
	settingsFile = "settings.yaml"
	maxSettings  = 64 << 10

	modeKey, unsharedKey = "mode", "unshared"

	settingsHead = `# Settings of a schemalag registry. Edit them here, or with schemalag registry mode.
# mode: BACKWARD, FORWARD or FULL, each also with _TRANSITIVE, or NONE.
# unshared: true, in a subject's own folder, says that no other team reads it. NONE needs that.
version: 1
`
)

// Settings are what people decide about a subject.
type Settings struct {
	Mode Mode `json:"mode"`
	// Unshared marks a subject as read by no other team.
	Unshared bool `json:"unshared"`
}

// parseSettings leaves Mode empty if the text names none.
func parseSettings(path, text string) (s Settings, err error) {
	if line := conflict([]byte(text)); line > 0 {
		return s, fmt.Errorf("%s:%d: a merge has left its conflict markers here; keep one side's lines", path, line)
	}
	values, err := config.Flat(path, text, modeKey, unsharedKey)
	if err != nil {
		return s, err
	}
	if mode := values[modeKey]; mode.Text != "" {
		if err := s.Mode.UnmarshalText([]byte(mode.Text)); err != nil {
			return s, fmt.Errorf("%s: %w", mode.Origin, err)
		}
	}
	s.Unshared, err = values[unsharedKey].Switch()
	return s, err
}

func readSettings(path string) (Settings, error) {
	text, err := textfile.Read(path, maxSettings)
	if err == nil && strings.TrimSpace(text) == "" {
		// Taking a failed write for no settings could weaken the mode.
		err = fmt.Errorf("%s is empty; give it a line such as mode: %s", path, Backward)
	}
	if err != nil {
		return Settings{}, err
	}
	return parseSettings(path, text)
}

// editSettings returns the file's text with the mode, unless that is empty, and
// the mark, unless that is nil. People's comments stay.
func editSettings(path string, mode Mode, unshared *bool) (string, error) {
	text, err := textfile.Read(path, maxSettings)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = settingsHead, nil
	}
	if err != nil {
		return "", err
	}
	want, err := parseSettings(path, text)
	if err != nil {
		return "", err
	}
	if mode != "" {
		want.Mode, text = mode, setKey(text, modeKey, string(mode))
	}
	if unshared != nil {
		want.Unshared, text = *unshared, setKey(text, unsharedKey, fmt.Sprint(*unshared))
	}
	if got, err := parseSettings(path, text); err != nil || got != want {
		return "", fmt.Errorf(`%s is not made of "key: value" lines, so edit it by hand`, path)
	}
	return text, nil
}

func setKey(text, key, value string) string {
	line := regexp.MustCompile(`(?im)^([ \t]*` + key + `[ \t]*:)[^#\n]*?([ \t]+#.*|[ \t]*)$`)
	if line.MatchString(text) {
		return line.ReplaceAllString(text, "${1} "+value+"${2}")
	}
	return strings.TrimLeft(strings.TrimRight(text, "\n")+"\n"+key+": "+value+"\n", "\n")
}
