package project

import (
	"maps"
	"regexp"
	"strings"
)

var (
	// variableUse is $x, ${x}, ERB's @x, and Ruby's ways to ask the scope.
	variableUse   = regexp.MustCompile(`(?:\$(?:\{\s*)?|@|(?:scope|lookupvar|getvar)\s*[\[(]?\s*['"])(?:::)?(\w+)`)
	interpolation = regexp.MustCompile(`%\{\s*(?:scope\()?['"\\]*(?:::)?(\w+)`)
	// Where byName occurs, any quotedWord may be a variable's name.
	byName     = regexp.MustCompile(`getvar|lookupvar|has_variable|instance_variable|\bscope[.\[]`)
	quotedWord = regexp.MustCompile(`['":](\w+)`)
	// computedName is a class, a type, a function or a template whose name is not written out.
	computedName = regexp.MustCompile(`\b(?:include|contain|require|call|create_resources|ensure_resources?|template|epp)[\s(\[]+` +
		`(?:"?\$|\w+\()|\.\s*(?:include|contain|require|epp|template)\b(?:[^?]|$)|\bclass\s*\{[\s\[]*"?\$|\bResource\[|\bhiera_include\b`)
	// A line that interpolates may be part of a heredoc, and so no comment.
	commentLine = regexp.MustCompile(`(?m)^[ \t]*#[^$\n]*$`)
	rubyComment = regexp.MustCompile(`(?m)^[ \t]*#[^{].*$`)
	// qualifiedWord has the first part of a name such as apache::vhost as its group.
	qualifiedWord = regexp.MustCompile(`(\w+)(?:::\w+)*`)
)

// mentions is what the text of Puppet code may refer to.
type mentions struct {
	variables, modules map[string]bool
	// computed is set if a value may name a module.
	computed bool
}

func newMentions() mentions {
	return mentions{variables: map[string]bool{}, modules: map[string]bool{}}
}

func (m *mentions) add(more mentions) {
	maps.Copy(m.variables, more.variables)
	maps.Copy(m.modules, more.modules)
	m.computed = m.computed || more.computed
}

func (m *mentions) addMatches(pattern *regexp.Regexp, text string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		m.variables[match[1]] = true
	}
}

// scan reads the text of a file with that extension. Without one, its comments count too.
func (p *Project) scan(text, extension string) mentions {
	found := newMentions()
	isRuby := extension == ".rb"
	if isRuby {
		text = rubyComment.ReplaceAllString(text, "")
	}
	found.addMatches(variableUse, text)
	found.addMatches(interpolation, text)
	if extension == ".pp" {
		text = commentLine.ReplaceAllString(text, "")
	}
	if !isRuby && byName.MatchString(text) {
		found.addMatches(quotedWord, text)
	}
	found.computed = !isRuby && computedName.MatchString(text)
	for _, at := range qualifiedWord.FindAllStringSubmatchIndex(text, -1) {
		m := p.modules[strings.ToLower(text[at[2]:at[3]])]
		if m != nil && m.dir != "" && !found.modules[m.Name] && p.names(m, text[:at[2]], text[at[3]:]) {
			found.modules[m.Name] = true
		}
	}
	return found
}

// names reports whether a module's name, between those texts, may stand for the module.
func (p *Project) names(m *Module, before, after string) bool {
	endsWith := func(characters string) bool {
		return before != "" && strings.ContainsAny(before[len(before)-1:], characters)
	}
	switch {
	case strings.HasPrefix(after, "::"), strings.HasSuffix(before, "/modules/"), strings.HasSuffix(before, "///scripts/"):
		return true
	case endsWith(`'"`) && strings.IndexAny(after, `/'"`) == 0:
		return true
	case endsWith("$/.-@"):
		return false
	}
	// By itself, it can only be the module's main class or defined type.
	return p.moduleFile(m, m.Content, "", "manifests/init.pp").exists()
}
