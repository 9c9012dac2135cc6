// Command testnode is the sandbox without the rest of pecdm. The scenarios make
// their nodes from it, because a node starts its binary for each systemctl and
// puppet command, and this one starts in half the time.
package main

import (
	"fmt"
	"os"

	"pecdm/tasks/sandbox"
)

func main() {
	exit, handled := sandbox.Main(os.Args)
	if !handled {
		fmt.Fprintln(os.Stderr, "testnode has only the sandbox's entry points")
		exit = 1
	}
	os.Exit(exit)
}
