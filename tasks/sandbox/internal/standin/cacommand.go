package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// runningAuthority is the CA, for commands that need it to be up on this node.
func runningAuthority() (authority, error) {
	h, err := thisHost()
	if err != nil {
		return authority{}, err
	}
	if applied, _ := appliedCatalog(); applied.Role != primaryRole {
		return authority{}, errors.New("this node is not the certificate authority; run the command on the primary")
	}
	return authority{h.conf}, h.require(h.name, "pe-master")
}

func puppetserver(args []string) error {
	if len(args) == 0 || args[0] != "ca" {
		return unsupported("puppetserver", args)
	}
	if len(args) > 1 && args[1] == "generate" {
		return generate(args[2:])
	}
	if len(args) == 1 || !slices.Contains([]string{"list", "sign", "revoke", "clean"}, args[1]) {
		return unsupported("puppetserver ca", args[1:])
	}
	action := args[1]
	flags := pflag.NewFlagSet("puppetserver ca "+action, pflag.ContinueOnError)
	all := flags.Bool("all", false, "list signed certificates too, or sign every request")
	names := flags.StringSlice("certname", nil, "the names to act on")
	format := flags.String("format", "text", "text or json")
	if err := flags.Parse(args[2:]); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unknown input %q; names follow --certname", flags.Arg(0))
	case *format != "text" && *format != "json":
		return fmt.Errorf("unknown format flag %q: the valid formats are text and json", *format)
	case *all && len(*names) > 0:
		return errors.New("cannot combine use of --all and --certname")
	}
	ca, err := runningAuthority()
	if err != nil {
		return err
	}
	known, err := ca.list()
	if err != nil {
		return err
	}
	if action == "list" {
		return printCertificates(known, *all, *names, *format)
	}
	for _, c := range known {
		if *all && action == "sign" && c.State == "requested" {
			*names = append(*names, c.Name)
		}
	}
	if len(*names) == 0 {
		return fmt.Errorf("there is nothing to %s; give --certname NAME[,NAME]", action)
	}
	return ca.changeEach(action, *names)
}

// changeEach goes on after a failure, and fails at the end.
func (a authority) changeEach(action string, names []string) error {
	change := map[string]func(string) error{"sign": a.sign, "revoke": a.revoke, "clean": a.clean}[action]
	done := map[string]string{"sign": "Successfully signed certificate request for", "revoke": "Revoked certificate for", "clean": "Cleaned files related to"}[action]
	status := 0
	for _, name := range names {
		onlyRequested := exists(a.requestFile(name))
		if err := change(name); err != nil {
			fmt.Fprintf(os.Stderr, "Error:\n    When attempting to %s '%s', received\n      code: %d\n      body: %v\n", action, name, statusOf(err), err)
			status = 1
		} else {
			fmt.Println(done, name)
			if action == "clean" && onlyRequested && status == 0 {
				status = 24 // It is cleaned, and there was nothing to revoke.
			}
		}
	}
	return exitWith(status)
}

func printCertificates(known []listedCertificate, all bool, names []string, format string) error {
	byState := map[string][]listedCertificate{"requested": {}}
	if all {
		byState["signed"], byState["revoked"] = []listedCertificate{}, []listedCertificate{}
	}
	missing, shown := slices.Clone(names), 0
	for _, c := range known {
		if all || slices.Contains(names, c.Name) || len(names) == 0 && c.State == "requested" {
			byState[c.State] = append(byState[c.State], c)
			missing, shown = slices.DeleteFunc(missing, func(name string) bool { return name == c.Name }), shown+1
		}
	}
	if format == "json" {
		if err := json.NewEncoder(os.Stdout).Encode(byState); err != nil {
			return err
		}
	} else if shown == 0 {
		fmt.Println("No certificates to list")
	}
	for _, title := range []string{"Requested", "Signed", "Revoked"} {
		if listed := byState[strings.ToLower(title)]; format == "text" && len(listed) > 0 {
			fmt.Println(title, "Certificates:")
			for _, c := range listed {
				fmt.Printf("    %s   (SHA256)  %s\talt names: [\"%s\"]\n", c.Name, c.Fingerprint, strings.Join(c.AltNames, `", "`))
			}
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing certificates: %s", strings.Join(missing, ", "))
	}
	return nil
}
