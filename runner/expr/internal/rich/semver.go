package rich

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"pecdm/runner/value"
)

// SemVer is a semantic version.
type SemVer struct{ version *semver.Version }

func (SemVer) TypeName() string { return "SemVer" }
func (v SemVer) String() string { return v.version.String() }
func (v SemVer) Source() string { return made(v) }

// Compare orders two versions, whatever their builds.
func (v SemVer) Compare(other SemVer) int { return v.version.Compare(other.version) }

// ParseSemVer reads a version that has all three numbers.
func ParseSemVer(text string) (SemVer, error) {
	version, err := semver.StrictNewVersion(text)
	if err != nil {
		return SemVer{}, fmt.Errorf("%.40q is not a semantic version such as '1.2.3'; versioncmp compares other versions", text)
	}
	return SemVer{version}, nil
}

// AsSemVer accepts a SemVer, or a String that holds one.
func AsSemVer(v value.Value) (SemVer, bool) {
	if text, ok := v.(value.String); ok {
		version, err := ParseSemVer(string(text))
		return version, err == nil
	}
	version, ok := v.(SemVer)
	return version, ok
}

// SemVerRange is a set of versions. The library's constraints differ from
// Puppet's over pre-releases, hyphens and carets, so it is read here.
type SemVerRange struct {
	text string
	// A version must pass every bound of one of the alternatives.
	alternatives [][]bound
}

type bound struct {
	operator string
	version  *semver.Version
}

func (*SemVerRange) TypeName() string { return "SemVerRange" }
func (r *SemVerRange) String() string { return r.text }
func (r *SemVerRange) Source() string { return made(r) }

// Bounds spells the range out, so that two ways to write it read the same.
func (r *SemVerRange) Bounds() string {
	var alternatives []string
	for _, bounds := range r.alternatives {
		var words []string
		for _, b := range bounds {
			words = append(words, b.operator+b.version.String())
		}
		slices.Sort(words)
		alternatives = append(alternatives, strings.Join(words, " "))
	}
	slices.Sort(alternatives)
	return strings.Join(alternatives, " || ")
}

// Includes reports whether v is a version in the range, or the text of one. A
// pre-release is only if a bound names a pre-release of the same three numbers.
func (r *SemVerRange) Includes(v value.Value) bool {
	candidate, ok := AsSemVer(v)
	return ok && slices.ContainsFunc(r.alternatives, func(bounds []bound) bool {
		version := candidate.version
		welcome := version.Prerelease() == "" || len(bounds) == 0
		for _, b := range bounds {
			if !strings.Contains(b.operator, string("<=>"[version.Compare(b.version)+1])) {
				return false
			}
			welcome = welcome || (b.version.Prerelease() != "" && numbersOf(b.version) == numbersOf(version))
		}
		return welcome
	})
}

func numbersOf(v *semver.Version) [3]uint64 { return [3]uint64{v.Major(), v.Minor(), v.Patch()} }

const (
	rangeNumber = `([xX*]|0|[1-9]\d{0,17})`
	rangeLabel  = `([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)`
)

var (
	spacedOperator = regexp.MustCompile(`([><=~^])(?:\s+|\s*v)`)
	comparator     = regexp.MustCompile(`^(<=|>=|~>|~=|[<>=~^])?` + rangeNumber + `(?:\.` + rangeNumber + `(?:\.` + rangeNumber +
		`(?:-` + rangeLabel + `)?(?:\+` + rangeLabel + `)?)?)?$`)
)

// ParseSemVerRange reads a range such as '>=1.2.0 <2.0.0 || 3.x'.
func ParseSemVerRange(text string) (*SemVerRange, error) {
	r := &SemVerRange{text: text}
	for alternative := range strings.SplitSeq(spacedOperator.ReplaceAllString(text, "$1"), "||") {
		words := strings.Fields(alternative)
		malformed := len(words) == 0 && text != ""
		var bounds []bound
		if len(words) == 3 && words[1] == "-" {
			words = []string{">=" + words[0], "<=" + words[2]}
			// After a hyphen, Puppet fills a partial version with zeros.
			if parts := comparator.FindStringSubmatch(words[1]); parts != nil {
				version, _ := partialVersion(parts)
				words[1] = "<=" + version.String()
			}
		}
		for _, word := range words {
			if parts := comparator.FindStringSubmatch(word); parts != nil {
				bounds = append(bounds, boundsOf(parts)...)
			} else {
				malformed = true
			}
		}
		if malformed {
			return nil, fmt.Errorf("%.60q is not a range of versions such as '>=1.2.0 <2.0.0' or '1.x'", text)
		}
		r.alternatives = append(r.alternatives, bounds)
	}
	return r, nil
}

// partialVersion fills in zeros, and counts the numbers before the first x.
func partialVersion(parts []string) (version *semver.Version, given int) {
	var numbers [3]uint64
	for i := range numbers {
		number, err := strconv.ParseUint(parts[i+2], 10, 64)
		if err != nil {
			break
		}
		numbers[i], given = number, i+1
	}
	return semver.New(numbers[0], numbers[1], numbers[2], parts[5], parts[6]), given
}

func boundsOf(parts []string) []bound {
	operator := parts[1]
	version, given := partialVersion(parts)
	next := semver.New(version.Major(), version.Minor()+1, 0, "", "")
	if given == 1 || (operator == "^" && version.Major() > 0) {
		next = semver.New(version.Major()+1, 0, 0, "", "")
	}
	switch {
	case operator == ">=", operator == "<", given == 3 && (operator == ">" || operator == "<="):
		return []bound{{operator, version}}
	case given == 0 && operator == ">":
		return []bound{{"<", version}}
	case given == 0:
		return nil
	case operator == ">":
		return []bound{{">=", next}}
	case operator == "<=":
		return []bound{{"<", next}}
	case given == 3 && (operator == "" || operator == "="):
		return []bound{{"=", version}}
	}
	return []bound{{">=", version}, {"<", next}}
}
