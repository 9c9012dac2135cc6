package standin

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
)

// generate is `puppetserver ca generate --ca-client`, which signs without the CA's API, and so only while that is stopped.
func generate(args []string) error {
	flags := pflag.NewFlagSet("puppetserver ca generate", pflag.ContinueOnError)
	name := flags.String("certname", "", "the name to sign")
	altNames := flags.StringSlice("subject-alt-names", nil, "its other names")
	offline := flags.Bool("ca-client", false, "sign here, and let the certificate use the CA's API")
	if err := flags.Parse(args); err != nil {
		return err
	}
	conf, err := loadPuppetConfig("agent")
	ca := authority{conf}
	switch {
	case err != nil:
		return err
	case !*offline || *name != conf.get("certname"):
		return errors.New("the stand-in generates only this node's own certificate, with --ca-client")
	case listening(puppetserverPort):
		return errors.New("the Puppetserver service is running; stop it before attempting to run this command")
	case exists(conf.get("hostcert")) || exists(conf.get("hostprivkey")) || exists(ca.signedFile(*name)):
		return fmt.Errorf("there are existing files for %s; delete them to generate a new certificate", *name)
	}
	return ca.bootstrap(*altNames)
}
