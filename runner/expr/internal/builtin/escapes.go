package builtin

import (
	"fmt"
	"regexp"
	"strings"

	"pecdm/runner/expr/internal/pattern"
	"pecdm/runner/value"
)

var escapeFunctions = table{
	"shellquote":   {takes: "Any*", deep: true, run: shellquote},
	"shell_escape": escaper(shellEscape),
	"shell_join": {takes: "Array", deep: true, run: func(c *Call) (value.Value, error) {
		words := collect(c.array(0), func(item value.Value) value.Value { return value.String(shellEscape(rubyText(item))) })
		text, err := c.joinText(words, " ")
		return value.String(text), err
	}},
	"shell_split": {takes: "String", run: shellSplit},
	"batch_escape": escaper(func(text string) string {
		return `"` + strings.NewReplacer(`"`, `""`, `$`, `\$`, `\`, `\\`).Replace(text) + `"`
	}),
	"powershell_escape": escaper(
		strings.NewReplacer(" ", "` ", "'", "`'", "`", "``", "|", "`|", "\n", "`\n", "$", "`$", `"`, "\\`\"").Replace),
	"regexpescape": eachString(pattern.Escape),
	"uriescape":    eachString(uriEscape),
	"xml_encode": {takes: "String String?", run: func(c *Call) (value.Value, error) {
		text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(c.text(0))
		switch c.text(1) {
		case "", "text":
			return c.madeText(text)
		case "attr":
			return c.madeText(`"` + strings.NewReplacer(`"`, "&quot;", "'", "&apos;").Replace(text) + `"`)
		}
		return nil, c.fail("needs 'text' or 'attr' as argument 2")
	}},
}

func escaper(escape func(string) string) function {
	return function{takes: "Any", deep: true, run: func(c *Call) (value.Value, error) { return c.madeText(escape(rubyText(c.Args[0]))) }}
}

var (
	plainShellWord = regexp.MustCompile(`^[a-zA-Z0-9@%_+=:,./-]+$`)
	shellSpecial   = regexp.MustCompile(`[^A-Za-z0-9_\-.,:+/@\n]`)
	shellPiece     = regexp.MustCompile(`^(?s:([^\s\\'"]+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|(\\)$)`)
	quotedEscape   = regexp.MustCompile("\\\\([$`\"\\\\\n])")
	unsafeInURI    = regexp.MustCompile(`[^\-_.!~*'()a-zA-Z\d;/?:@&=+$,\[\]]`)
)

// shellquote chooses its quotes as Puppet's does.
func shellquote(c *Call) (value.Value, error) {
	escape := strings.NewReplacer(`"`, `\"`, "`", "\\`", `$`, `\$`, `\`, `\\`)
	words := collect(flatten(nil, c.Args), func(arg value.Value) value.Value {
		switch word := value.Text(arg); {
		case plainShellWord.MatchString(word):
			return value.String(word)
		case strings.ContainsAny(word, "!\"`$\\") && !strings.Contains(word, "'"):
			return value.String("'" + word + "'")
		default:
			return value.String(`"` + escape.Replace(word) + `"`)
		}
	})
	text, err := c.joinText(words, " ")
	return value.String(text), err
}

// shellEscape uses backslashes, as stdlib's does.
func shellEscape(word string) string {
	if word == "" {
		return "''"
	}
	return strings.ReplaceAll(shellSpecial.ReplaceAllString(word, `\$0`), "\n", "'\n'")
}

func shellSplit(c *Call) (value.Value, error) {
	const blanks = " \t\n\f\r"
	words := value.Array{}
	var word strings.Builder
	for rest := strings.TrimLeft(c.text(0), blanks); rest != ""; {
		parts := shellPiece.FindStringSubmatch(rest)
		if parts == nil {
			return nil, c.fail("found a quote that is never closed")
		}
		if err := c.charge(stepCost + len(parts[0])); err != nil {
			return nil, err
		}
		word.WriteString(parts[1] + parts[2] + quotedEscape.ReplaceAllString(parts[3], "$1") + parts[4] + parts[5])
		after := rest[len(parts[0]):]
		rest = strings.TrimLeft(after, blanks)
		if rest == "" || len(rest) < len(after) {
			words = append(words, value.String(word.String()))
			word.Reset()
		}
	}
	return c.madeItems(words)
}

func uriEscape(text string) string {
	return unsafeInURI.ReplaceAllStringFunc(text, func(character string) string {
		return "%" + strings.ReplaceAll(fmt.Sprintf("% X", character), " ", "%")
	})
}
