package sqlparse

import "testing"

func TestIsTypeName(t *testing.T) {
	for text, want := range map[string]bool{
		"bigint": true, "NUMERIC(12, -2)": true, "timestamp(3) with time zone[]": true, `sales."odd); ""type"`: true, "geometry(Point,4326)": true,
		"": false, "int -- x": false, "int::text": false, "int), (1": false, "int FROM t": false, "numeric(f(1))": false, "int isnull": false, "int;": false,
	} {
		if IsTypeName(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
