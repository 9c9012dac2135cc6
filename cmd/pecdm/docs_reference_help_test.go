package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pecdm/tasks/spec"
)

// helpPage is what a command's --help says.
type helpPage struct {
	Name, Summary, Usage, Examples string
	commands, flags                []definition
	topics                         []parameterTable
	// OwnFlags names the flags that not every command has.
	OwnFlags []string
}

type parameterTable struct {
	Title      string
	Parameters []parameterRow
}

type parameterRow struct{ Name, Meaning, Values string }

var (
	// A definition starts two spaces in, and its meaning may go on over lines that start further in.
	helpDefinition = regexp.MustCompile(`(?m)^  (\S+(?: \S+)*)(.*(?:\n   .*)*)`)
	// A parameter's meaning ends with the values that it takes, in parentheses.
	meaningAndValues = regexp.MustCompile(`^(.*\.) \((.*)\)$`)
)

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func definitionsIn(text string) (all []definition) {
	for _, found := range helpDefinition.FindAllStringSubmatch(text, -1) {
		all = append(all, definition{Term: found[1], Meaning: oneLine(found[2])})
	}
	return all
}

func helpOf(t *testing.T, name string) helpPage {
	blocks := strings.Split(printedBy(t, append(strings.Fields(name), "--help")...), "\n\n")
	page := helpPage{Name: name, Summary: strings.TrimSuffix(oneLine(blocks[0]), ".")}
	for _, block := range blocks[1:] {
		title, body, _ := strings.Cut(block, "\n")
		switch {
		case strings.HasPrefix(title, "Usage: "):
			page.Usage = oneLine(strings.TrimPrefix(block, "Usage: "))
		case title == "Examples:":
			page.Examples = strings.TrimSpace(strings.ReplaceAll(body, "\n  ", "\n"))
		case title == "Commands:":
			page.commands = definitionsIn(body)
		case strings.HasPrefix(title, "Flags"):
			page.flags = definitionsIn(body)
		default:
			page.topics = append(page.topics, parameterTable{strings.TrimSuffix(title, ":"), parametersIn(t, body)})
		}
	}
	return page
}

func parametersIn(t *testing.T, text string) (rows []parameterRow) {
	for _, parameter := range definitionsIn(text) {
		parts := meaningAndValues.FindStringSubmatch(parameter.Meaning)
		if parts == nil {
			t.Fatalf("the help does not say which values %s takes: %s", parameter.Term, parameter.Meaning)
		}
		rows = append(rows, parameterRow{Name: parameter.Term, Meaning: parts[1], Values: parts[2]})
	}
	return rows
}

// helpUnder gives the help of each command in a group, at any depth, but not that of a mere group.
func helpUnder(t *testing.T, group helpPage) (pages []helpPage) {
	for _, command := range group.commands {
		page := helpOf(t, strings.TrimSpace(group.Name+" "+command.Term))
		if !strings.Contains(page.Usage, page.Name+" COMMAND [arguments]") {
			pages = append(pages, page)
		}
		pages = append(pages, helpUnder(t, page)...)
	}
	return pages
}

func commandFacts(t *testing.T) any {
	var facts struct {
		Commands       []helpPage
		Common, Others []definition
	}
	facts.Commands = helpUnder(t, helpOf(t, ""))
	uses := map[definition]int{}
	for _, command := range facts.Commands {
		for _, flag := range command.flags {
			uses[flag]++
		}
	}
	for i, command := range facts.Commands {
		for _, flag := range command.flags {
			list := &facts.Common
			if uses[flag] < len(facts.Commands) {
				list = &facts.Others
				name := strings.TrimSuffix(strings.Fields(flag.Term)[0], ",")
				facts.Commands[i].OwnFlags = append(facts.Commands[i].OwnFlags, name)
			}
			if !slices.Contains(*list, flag) {
				*list = append(*list, flag)
			}
		}
	}
	slices.SortStableFunc(facts.Others, func(a, b definition) int { return cmp.Compare(a.Term, b.Term) })
	return facts
}

func parameterFacts(t *testing.T) any {
	var operations []parameterTable
	for _, command := range helpOf(t, "").commands {
		if command.Term == "provision" || command.Term == "upgrade" {
			continue
		}
		// Provision's parameters have topics, and an operation's own do not.
		for _, topic := range helpOf(t, command.Term).topics {
			if !slices.Contains(spec.Topics(), topic.Title) {
				operations = append(operations, parameterTable{command.Term, topic.Parameters})
			}
		}
	}
	return map[string]any{
		"Topics": helpOf(t, "provision").topics, "Operations": operations,
		"MakesMachines": spec.Names(spec.MakesMachines), "PEOnly": spec.Names(spec.PEOnly), "ForUpgrade": spec.Names(spec.ForUpgrade),
	}
}
