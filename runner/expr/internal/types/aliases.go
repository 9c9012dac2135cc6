package types

import (
	"fmt"
	"strings"
)

const (
	octet    = `(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	ipv4     = octet + `(\.` + octet + `){3}`
	prefixV4 = `\/(3[0-2]|[12]?\d)`
	prefixV6 = `\/(12[0-8]|1[01]\d|[1-9]?\d)`
	label    = `[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`
	ipv6Full = `(\h{1,4}:){7}\h{1,4}`

	moduleOrFileURL = `(file:\/\/|puppet:\/\/([\w-]+\.?)*)(\/[^\n\/\0]+)+\/?`
	httpMethods     = `ACL BASELINE-CONTROL BIND CHECKIN CHECKOUT CONNECT COPY DELETE GET HEAD LABEL LINK LOCK MERGE MKACTIVITY MKCALENDAR
		MKCOL MKREDIRECTREF MKWORKSPACE MOVE OPTIONS ORDERPATCH PATCH POST PRI PROPFIND PROPPATCH PUT REBIND REPORT SEARCH TRACE UNBIND
		UNCHECKOUT UNLINK UNLOCK UPDATE UPDATEREDIRECTREF VERSION-CONTROL`
	syslogFacilities = `auth authpriv console cron daemon ftp kern lpr mail news ntp security solaris-cron syslog user uucp
		local0 local1 local2 local3 local4 local5 local6 local7`
)

// ipv6 follows the grammar of RFC 3986: the more groups come before "::",
// the fewer may follow.
func ipv6() string {
	const group = `\h{1,4}`
	const last32 = `(` + group + `:` + group + `|` + ipv4 + `)`
	forms := []string{`(` + group + `:){6}` + last32, `::(` + group + `:){5}` + last32}
	for before := range 7 {
		after := ""
		switch {
		case before < 5:
			after = fmt.Sprintf(`(%s:){%d}%s`, group, 4-before, last32)
		case before == 5:
			after = group
		}
		forms = append(forms, fmt.Sprintf(`((%s:){0,%d}%s)?::%s`, group, before, group, after))
	}
	return `(` + strings.Join(forms, "|") + `)`
}

func whole(expression string) string { return `Pattern[/\A` + expression + `\z/]` }

func oneOf(words string) string { return "Enum['" + strings.Join(strings.Fields(words), "', '") + "']" }

// builtinAliases serve where no module defines the name.
var builtinAliases = map[string]string{
	// Unlike Bolt's, it admits a Hash: an inventory entry made by the plan.
	"TargetSpec":          "Variant[String[1], Target, Array[TargetSpec], Hash[String, Any, 1]]",
	"Boltlib::TargetSpec": "TargetSpec",
	"PlanResult": "Variant[Boolean, Numeric, String, Undef, Error, Result, ApplyResult, ResultSet, Target, " +
		"ResourceInstance, ContainerResult, Future, Array[PlanResult], Hash[String, PlanResult]]",
	"Boltlib::PlanResult": "PlanResult",

	"Stdlib::Absolutepath":       "Variant[Stdlib::Unixpath, Stdlib::Windowspath]",
	"Stdlib::Unixpath":           whole(`\/[^\n\0]*`),
	"Stdlib::Windowspath":        whole(`([a-zA-Z]:[\\\/]|[\\\/]{2}[^\\\/]+[\\\/][^\\\/]+).*`),
	"Stdlib::Base64":             whole(`[a-zA-Z0-9\/+]+={0,2}`),
	"Stdlib::Email":              whole(`[a-zA-Z0-9.!#$%&'*+\/=?^_\x60{|}~-]+@` + label + `(\.` + label + `)*`),
	"Stdlib::Ensure::Service":    "Enum[running, stopped]",
	"Stdlib::Ensure::File":       "Enum[present, file, directory, link, absent]",
	"Stdlib::Ensure::Package":    "String[1]",
	"Stdlib::Filemode":           whole(`([0-7]{1,4}|[ugoa]*([-+=][rwxXstugo0-7]*)+(,[ugoa]*([-+=][rwxXstugo0-7]*)+)*)`),
	"Stdlib::Fqdn":               whole(label + `(\.` + label + `)*`),
	"Stdlib::Host":               "Variant[Stdlib::Fqdn, Stdlib::IP::Address]",
	"Stdlib::HTTPUrl":            whole(`(?i:https?):\/\/.*`),
	"Stdlib::HTTPSUrl":           whole(`(?i:https):\/\/.*`),
	"Stdlib::MAC":                whole(`\h\h([:-]\h\h){5}(([:-]\h\h){14})?`),
	"Stdlib::Port":               "Integer[0, 65535]",
	"Stdlib::Port::Privileged":   "Integer[1, 1023]",
	"Stdlib::Port::Unprivileged": "Integer[1024, 65535]",
	"Stdlib::Yes_no":             whole(`(?i:yes|no)`),

	"Stdlib::Base32":                  whole(`([a-z2-7]+|[A-Z2-7]+)={0,6}`),
	"Stdlib::CreateResources":         "Hash[String[1], Hash[String[1], Any]]",
	"Stdlib::Datasize":                whole(`\d+(?i:b|[kmgt]b?)`),
	"Stdlib::Dns::Zone":               whole(`(\.|(` + label + `\.)+)`),
	"Stdlib::Ensure::File::Directory": "Enum[directory, absent]",
	"Stdlib::Ensure::File::File":      "Enum[file, absent]",
	"Stdlib::Ensure::File::Link":      "Enum[link, absent]",
	"Stdlib::Filesource":              "Variant[Stdlib::Absolutepath, Stdlib::HTTPUrl, " + whole(moduleOrFileURL) + "]",
	"Stdlib::Http::Method":            oneOf(httpMethods),
	"Stdlib::Http::Status":            "Integer[100, 599]",
	"Stdlib::HttpStatus":              "Stdlib::Http::Status",
	"Stdlib::ObjectStore":             "Variant[Stdlib::ObjectStore::GSUri, Stdlib::ObjectStore::S3Uri]",
	"Stdlib::ObjectStore::GSUri":      whole(`gs:\/\/.*`),
	"Stdlib::ObjectStore::S3Uri":      whole(`s3:\/\/.*`),
	"Stdlib::Port::Dynamic":           "Integer[49152, 65535]",
	"Stdlib::Port::Ephemeral":         "Stdlib::Port::Dynamic",
	"Stdlib::Port::Registered":        "Stdlib::Port::User",
	"Stdlib::Port::User":              "Integer[1024, 49151]",
	"Stdlib::Syslogfacility":          oneOf(syslogFacilities),

	"Stdlib::IP::Address":               "Variant[Stdlib::IP::Address::V4, Stdlib::IP::Address::V6]",
	"Stdlib::IP::Address::Nosubnet":     "Variant[Stdlib::IP::Address::V4::Nosubnet, Stdlib::IP::Address::V6::Nosubnet]",
	"Stdlib::IP::Address::CIDR":         "Variant[Stdlib::IP::Address::V4::CIDR, Stdlib::IP::Address::V6::CIDR]",
	"Stdlib::IP::Address::V4":           whole(ipv4 + `(` + prefixV4 + `)?`),
	"Stdlib::IP::Address::V4::CIDR":     whole(ipv4 + prefixV4),
	"Stdlib::IP::Address::V4::Nosubnet": whole(ipv4),
	"Stdlib::IP::Address::V6":           whole(ipv6() + `(` + prefixV6 + `)?`),
	"Stdlib::IP::Address::V6::CIDR":     whole(ipv6() + prefixV6),
	"Stdlib::IP::Address::V6::Nosubnet": whole(ipv6()),

	"Stdlib::IP::Address::V6::Full":                  whole(ipv6Full + `(` + prefixV6 + `)?`),
	"Stdlib::IP::Address::V6::Compressed":            whole(`(?=.*::)(?!.*\.)` + ipv6() + `(` + prefixV6 + `)?`),
	"Stdlib::IP::Address::V6::Alternative":           whole(`(?=.*\.)` + ipv6() + `(` + prefixV6 + `)?`),
	"Stdlib::IP::Address::V6::Nosubnet::Full":        whole(ipv6Full),
	"Stdlib::IP::Address::V6::Nosubnet::Compressed":  whole(`(?=.*::)(?!.*\.)` + ipv6()),
	"Stdlib::IP::Address::V6::Nosubnet::Alternative": whole(`(?=.*\.)` + ipv6()),

	"IP::Address":               "Stdlib::IP::Address",
	"IP::Address::NoSubnet":     "Stdlib::IP::Address::Nosubnet",
	"IP::Address::V4":           "Stdlib::IP::Address::V4",
	"IP::Address::V4::CIDR":     "Stdlib::IP::Address::V4::CIDR",
	"IP::Address::V4::NoSubnet": "Stdlib::IP::Address::V4::Nosubnet",
	"IP::Address::V6":           "Stdlib::IP::Address::V6",
	"IP::Address::V6::NoSubnet": "Stdlib::IP::Address::V6::Nosubnet",
}
