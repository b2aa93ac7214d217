package config

// Value is one value of a small YAML file.
type Value struct {
	// Text is empty if the key is absent.
	Text string
	// Origin is "file:line: key", with which an error about the value begins.
	Origin string
}

// Flat reads YAML of "key: value" lines, with the leniency, the limits and the
// errors of a config file. It takes the given keys, and version.
func Flat(path, text string, names ...string) (map[string]Value, error) {
	d := document{&loader{}, path}
	known, settings := keys{"version": d.scalar(new(setting))}, make([]setting, len(names))
	for i, name := range names {
		known[name] = d.scalar(&settings[i])
	}
	if root := d.parse(text); root != nil {
		d.checkVersion(root)
		d.mapping(known)("top level", root)
	}
	values := map[string]Value{}
	for i, name := range names {
		values[name] = Value{d.public(settings[i]), settings[i].origin}
	}
	return values, d.err
}

// Switch reads the value as on or off, in any of their spellings.
func (v Value) Switch() (bool, error) {
	l := &loader{}
	on := parsed(l, parseSwitch, false, setting{text: v.Text, origin: v.Origin})
	return on, l.err
}
