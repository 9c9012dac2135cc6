package builtin

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"pecdm/runner/expr/internal/rich"
	"pecdm/runner/expr/internal/types"
	"pecdm/runner/value"
)

var networkFunctions = table{
	"enclose_ipv6":           {takes: "String|Array", deep: true, run: encloseIPv6},
	"ip_in_range":            {takes: "String String|Array", deep: true, run: ipInRange},
	"validate_domain_name":   validator("Variant[Stdlib::Fqdn, Stdlib::Dns::Zone]"),
	"validate_email_address": validator("Stdlib::Email"),
}

func validator(wanted string) function {
	return function{takes: "String String*", deep: true, run: func(c *Call) (value.Value, error) {
		const parseCost = 5000
		if err := c.charge(parseCost); err != nil {
			return nil, err
		}
		t, err := types.Parse(wanted, nil)
		if err != nil {
			return nil, err
		}
		for _, arg := range c.Args {
			if err := t.Check(arg); err != nil {
				return nil, c.fail("%v", err)
			}
		}
		return nil, nil
	}}
}

// network reads an address, with or without the length of a prefix.
func (c *Call) network(v value.Value) (netip.Prefix, error) {
	text := strings.Trim(value.Text(v), "[]")
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, c.fail("needs an IP address such as 10.0.0.1 or 10.0.0.0/8, got %.60q", text)
	}
	return prefix.Masked(), nil
}

func encloseIPv6(c *Call) (value.Value, error) {
	addresses := withoutUndef(flatten(nil, c.Args))
	for i, item := range addresses {
		if item == value.String("*") {
			continue
		}
		prefix, err := c.network(item)
		if err != nil {
			return nil, err
		}
		if prefix.Addr().Is6() {
			addresses[i] = value.String("[" + prefix.Addr().String() + "]")
		}
	}
	return c.distinct(addresses)
}

func ipInRange(c *Call) (value.Value, error) {
	inner, err := c.network(c.Args[0])
	if err != nil {
		return nil, err
	}
	inside := false
	for _, item := range c.lists()[1] {
		outer, err := c.network(item)
		if err != nil {
			return nil, err
		}
		inside = inside || (outer.Contains(inner.Addr()) && outer.Bits() <= inner.Bits())
	}
	return value.Boolean(inside), nil
}

var uriAttributes = attributes[*url.URL]{
	"scheme":   func(u *url.URL) value.Value { return orUndef(u.Scheme) },
	"userinfo": func(u *url.URL) value.Value { return orUndef(u.User.String()) },
	"host":     func(u *url.URL) value.Value { return orUndef(strings.TrimSuffix(u.Host, ":"+u.Port())) },
	"path":     func(u *url.URL) value.Value { return value.String(u.EscapedPath()) },
	"query":    func(u *url.URL) value.Value { return orUndef(u.RawQuery) },
	"fragment": func(u *url.URL) value.Value { return orUndef(u.EscapedFragment()) },
	"opaque":   func(u *url.URL) value.Value { return orUndef(u.Opaque) },
	"port": func(u *url.URL) value.Value {
		if port, err := strconv.Atoi(u.Port()); err == nil {
			return value.Integer(port)
		}
		if port, ok := map[string]value.Integer{"ftp": 21, "http": 80, "https": 443, "ldap": 389, "ldaps": 636}[u.Scheme]; ok {
			return port
		}
		return nil
	},
}

// resolveURI is a URI plus a reference that is relative to it.
func (m *Meter) resolveURI(base rich.URI, reference string) (value.Value, error) {
	relative, err := rich.ParseURI(reference)
	if err != nil {
		return nil, err
	}
	resolved := base.Parts().ResolveReference(relative.Parts()).String()
	if err := m.AllowText(len(resolved)); err != nil {
		return nil, err
	}
	return rich.ParseURI(resolved)
}
