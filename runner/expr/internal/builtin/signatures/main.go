// Command signatures prints the arguments of the built-in functions as JSON. The test that generates
// the manual's page of functions runs it, since that test may not import their internal package.
package main

import (
	"encoding/json"
	"log"
	"os"

	"pecdm/runner/expr/internal/builtin"
)

func main() {
	if err := json.NewEncoder(os.Stdout).Encode(builtin.Signatures()); err != nil {
		log.Fatal(err)
	}
}
