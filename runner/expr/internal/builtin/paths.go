package builtin

import (
	"cmp"
	"path"
	"strings"

	"pecdm/runner/value"
)

// These follow Ruby's File, which unlike Go's path never tidies a name.
var pathFunctions = table{
	"basename": {takes: "String String?", run: func(c *Call) (value.Value, error) {
		name, suffix := basename(c.text(0)), c.text(1)
		if suffix == ".*" {
			suffix = extname(name)
		}
		return c.madeText(cmp.Or(strings.TrimSuffix(name, suffix), name))
	}},
	"dirname":    {takes: "String", run: func(c *Call) (value.Value, error) { return c.madeText(dirname(c.text(0))) }},
	"extname":    {takes: "String", run: func(c *Call) (value.Value, error) { return c.madeText(extname(basename(c.text(0)))) }},
	"file::join": {takes: "String String*", deep: true, run: joinPath},
}

func basename(name string) string {
	if name == "" {
		return ""
	}
	return path.Base(name)
}

func extname(base string) string { return path.Ext(strings.TrimLeft(base, ".")) }

func dirname(name string) string {
	folder, _ := path.Split(strings.TrimRight(name, "/"))
	if folder = strings.TrimRight(folder, "/"); strings.HasPrefix(name, "/") {
		return "/" + strings.TrimLeft(folder, "/")
	}
	return cmp.Or(folder, ".")
}

func joinPath(c *Call) (value.Value, error) {
	joined := c.text(0)
	for i := 1; i < len(c.Args); i++ {
		if strings.HasPrefix(c.text(i), "/") {
			joined = strings.TrimRight(joined, "/")
		} else if !strings.HasSuffix(joined, "/") {
			joined += "/"
		}
		joined += c.text(i)
		if err := c.AllowText(len(joined)); err != nil {
			return nil, err
		}
	}
	return value.String(joined), nil
}
