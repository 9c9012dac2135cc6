package params

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"pecdm/runner/value"
	"pecdm/tasks/spec"
)

var (
	aptAddress = regexp.MustCompile(`^(https?://[^\s/@]+(/\S*)?|file:/\S+)$`)
	aptWord    = regexp.MustCompile(`^[A-Za-z0-9._+/-]+$`)
)

// editionRules refuses each parameter that only the other edition has.
func editionRules(parameters *value.Hash) error {
	if parameters.Text("edition") == "enterprise" && parameters.Get("repository") != nil {
		return errors.New("parameter 'repository' is only for edition=open; PE comes from 'mirror'")
	}
	problems := []error{checkRepository(parameters.Hash("repository"))}
	if !spec.ShapeOf(parameters).Open {
		return problems[0]
	}
	for _, p := range spec.With(spec.PEOnly) {
		if p.SetIn(parameters) || p.Secrets != "" && parameters.Get(p.Secrets) != nil {
			problems = append(problems, onlyForPE(p.Name))
		}
	}
	if parameters.Text("architecture") == "xlarge" {
		problems = append(problems, errors.New("architecture=xlarge is only for PE; "+
			"with edition=open choose standard, or large for compilers"))
	}
	return errors.Join(problems...)
}

func onlyForPE(name string) error {
	remedy := map[string]string{"mirror": ", and name other packages with 'repository'",
		"version": ": the version is the one that the repository offers"}[name]
	return fmt.Errorf("parameter '%s' is only for PE, and this is edition=open; remove it%s", name, remedy)
}

// CheckGiven refuses a version with edition=open. Once parameters are bound, it cannot be told from the default.
func CheckGiven(given, wanted *value.Hash) error {
	if spec.ShapeOf(wanted).Open && given.Get("version") != nil {
		return onlyForPE("version")
	}
	return nil
}

func checkRepository(repository *value.Hash) error {
	if repository == nil {
		return nil
	}
	var problems []error
	refuse := func(problem string) { problems = append(problems, errors.New("parameter 'repository': "+problem)) }
	if !aptAddress.MatchString(repository.Text("url")) {
		refuse("'url' must be an http, https or file URL, without a password")
	}
	for _, name := range []string{"suite", "component"} {
		if text := repository.Text(name); text != "" && !aptWord.MatchString(text) {
			refuse("'" + name + "' must be one word, as in apt's sources")
		}
	}
	if strings.HasSuffix(repository.Text("suite"), "/") && repository.Get("component") != nil {
		refuse("a 'suite' that ends in / is a flat repository, which has no 'component'; remove that")
	}
	_, err := RepositoryKey(repository)
	return errors.Join(append(problems, err)...)
}

// Edition reads parameters, or what pecdm::machines returned. Deployments from before there was a choice have PE.
func Edition(described *value.Hash) string { return cmp.Or(described.Text("edition"), "enterprise") }
