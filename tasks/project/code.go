package project

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"pecdm/runner/document"
)

// TypeAlias returns the text of the file that defines a type such as Mod::Port.
func (p *Project) TypeAlias(name string) (string, bool) {
	file, found := p.codeFile("types", strings.ToLower(name))
	if !found {
		return "", false
	}
	text, err := p.readCode(file)
	return text, err == nil
}

// Function returns a module's function that is written in Puppet, and refuses one that is written in Ruby.
func (p *Project) Function(name string) (file, text string, err error) {
	if source, found := p.codeFile("functions", name); found {
		text, err := p.readCode(source)
		return source.Name, text, err
	}
	for _, module := range slices.Sorted(maps.Keys(p.modules)) {
		m := p.modules[module]
		for _, folder := range []string{"lib/puppet/functions", "lib/puppet/parser/functions"} {
			ruby := p.moduleFile(m, m.Content, "", path.Join(folder, strings.ReplaceAll(name, "::", "/")+".rb"))
			if isCodeName(name) && ruby.exists() {
				return "", "", fmt.Errorf("function '%s' is written in Ruby (%s), which pecdm does not run; "+
					"write it in the Puppet language, or do its work in a task", name, ruby.Name)
			}
		}
	}
	return "", "", missing("there is no function '" + name + "'")
}

// Template returns the EPP template of that name: MODULE/FILE for one in a module's templates folder, or else a path.
func (p *Project) Template(name string) (file, text string, err error) {
	module, rest, _ := strings.Cut(name, "/")
	var candidates []File
	for _, suffix := range []string{"", ".epp"} {
		if m := p.modules[module]; m != nil {
			candidates = append(candidates, p.moduleFile(m, m.Content, "", "templates/"+rest+suffix))
		} else if path.IsAbs(name) {
			candidates = append(candidates, p.osFile(name+suffix))
		}
	}
	// As in Puppet, the file that ends in .epp comes first.
	for _, candidate := range slices.Backward(candidates) {
		if candidate.exists() {
			data, err := p.use(candidate).read()
			if err != nil {
				return "", "", err
			}
			text, err := document.Template(candidate.Name, data)
			return candidate.Name, text, err
		}
	}
	if candidates == nil {
		return "", "", missing(fmt.Sprintf("there is no template '%s'; name one as MODULE/FILE, or by an absolute path", name))
	}
	return "", "", missing(fmt.Sprintf("there is no template '%s'; looked for %s", name, candidates[0].Name))
}

// codeFile finds MODULE::NAME in one of the module's folders.
func (p *Project) codeFile(folder, name string) (File, bool) {
	module, rest, isQualified := strings.Cut(name, "::")
	m := p.modules[module]
	if m == nil || !isQualified || !isCodeName(name) {
		return File{}, false
	}
	file := p.moduleFile(m, m.Content, "", folder+"/"+strings.ReplaceAll(rest, "::", "/")+".pp")
	return file, file.exists()
}

// isCodeName keeps a name that a plan has worked out from leading to another folder.
func isCodeName(name string) bool { return !strings.ContainsAny(name, "/.") }

func (p *Project) readCode(file File) (string, error) {
	data, err := p.use(file).read()
	if err != nil {
		return "", err
	}
	return document.Text(file.Name, data)
}
