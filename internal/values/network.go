package values

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// network models inet and cidr.
type network struct {
	traits
	name string
}

const longestAddress = "ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe/127"

func newNetwork(name string) *network {
	return &network{traits{class: networkClass, shortest: 2, longest: len(longestAddress), bare: true, form: "inet"}, name}
}

func (m *network) boundaries(wish) []string {
	if m.name == "cidr" {
		return []string{"192.0.2.0/24", "192.0.2.1/32", "2001:db8::/32", "::/0", longestAddress}
	}
	return []string{"192.0.2.1", "192.0.2.1/24", "192.0.2.0/24", "2001:db8::1", "::", longestAddress}
}

func (*network) probes() []string { return []string{"1000", "-1"} }

func (m *network) covers(from source) bool {
	sent, ok := from.model.(*network)
	return ok && (sent.name == "cidr" || m.name == "inet")
}

func (m *network) input(text string, from source) reading {
	prefix, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil && address.Zone() == "" {
		prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
	}
	switch {
	case err != nil && m.surelyInvalid(text):
		return badSyntax(m.name, text)
	case err != nil && m.name == "cidr" && len(text) <= len("255") && only(text, digits):
		return accepted // as the first octet
	case err != nil:
		return unsure
	case m.name == "cidr" && prefix.Masked() != prefix && from.binary:
		return refuses(Range, `invalid external "cidr" value`)
	case m.name == "cidr" && prefix.Masked() != prefix:
		return refusesValue(Range, `invalid cidr value: "%s"`, text)
	case prefix.Addr().Is6() && strings.HasPrefix(prefix.String(), "::") && !prefix.Addr().IsUnspecified():
		return accepted // PostgreSQL writes some of these with dots
	case m.name == "inet" && prefix.IsSingleIP():
		return stores(prefix.Addr().String())
	}
	return stores(prefix.String())
}

// surelyInvalid allows for the abbreviations that PostgreSQL reads, such as 10/8.
func (m *network) surelyInvalid(text string) bool {
	address, _, masked := strings.Cut(text, "/")
	switch colons := strings.Count(address, ":"); {
	case hasRadix(text):
		return false
	case text == "" || !only(text, hexDigits+".:/"):
		return true
	case colons > 0:
		return !strings.Contains(address, "::") && colons < 6
	}
	octets := strings.Split(address, ".")
	return !only(text, digits+"./") || m.name == "inet" && !masked && len(octets) < 4 || slices.ContainsFunc(octets, func(octet string) bool {
		n, err := strconv.Atoi(octet)
		return err == nil && n > 255
	})
}

// mac models macaddr and macaddr8.
type mac struct{ traits }

func newMAC(name string) *mac {
	size := 6
	if name == "macaddr8" {
		size = 8
	}
	return &mac{traits{class: macClass, shortest: 3*size - 1, longest: 3*size - 1, bare: true, form: name, size: size}}
}

func (m *mac) boundaries(wish) []string {
	return []string{"08:00:2b:01:02:03:04:05"[:m.longest], "ff:ff:ff:ff:ff:ff:ff:ff"[:m.longest], "00:00:00:00:00:00:00:00"[:m.longest]}
}

func (m *mac) covers(from source) bool {
	return from.traits().class == macClass && from.traits().size <= m.size
}

func (m *mac) input(text string, _ source) reading {
	address, err := net.ParseMAC(text)
	if err == nil && strings.Count(text, ":") == len(address)-1 {
		switch {
		case len(address) == m.size:
			return stores(address.String())
		case len(address) == 6: // widened in the standard way
			return stores(slices.Insert(address, 3, 0xff, 0xfe).String())
		}
		return badSyntax(m.form, text)
	}
	// Both input functions are lax: one uses sscanf, the other skips a last odd character.
	body, n := trim(text), count(text, hexDigits)
	if m.size == 6 && (n < 6 || n < 11 && n == len(body) || !only(body, hexDigits+spaces+"xX:.+-") || strings.Count(body, ":") == 2 || n > 24 && strings.Count(body, "-") == 4) ||
		m.size == 8 && (n < 12 || n > 17 || !only(body[:len(body)-1], hexDigits+spaces+":.-")) {
		return badSyntax(m.form, text)
	}
	return unsure
}
