package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/pflag"
)

// These are the parts of PostgreSQL's own programs that apply to the stand-in's one database.

const databaseName = "pe-puppetdb"

// connect reads the database as its superuser, who alone needs no certificate. One that PuppetDB has never used has no tables.
func connect(name string) (content databaseContent, hasTables bool, err error) {
	switch {
	case !listening(postgresPort):
		return content, false, errors.New("connection to server failed: is the server running locally?")
	case os.Getenv("USER") != "pe-postgres":
		return content, false, fmt.Errorf("FATAL: role %q does not exist", os.Getenv("USER"))
	case name != databaseName:
		return content, false, fmt.Errorf("FATAL: database %q does not exist", name)
	}
	content, err = readJSON[databaseContent](databaseFile)
	if errors.Is(err, fs.ErrNotExist) {
		return content, false, nil
	}
	return content, true, err
}

func psql(args []string) error {
	flags := pflag.NewFlagSet("psql", pflag.ContinueOnError)
	name := flags.StringP("dbname", "d", "", "the database")
	query := flags.StringP("command", "c", "", "the query")
	for _, ignored := range []string{"no-psqlrc", "tuples-only", "no-align"} {
		flags.Bool(ignored, false, "always so")
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	content, hasTables, err := connect(*name)
	if err != nil {
		return err
	}
	const tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
	switch {
	case *query == tables && hasTables:
		fmt.Println(1)
	case *query == tables:
		fmt.Println(0)
	case *query != "SELECT count(*) FROM certnames":
		return errors.New("the stand-in reads no SQL, and can only count tables and certnames")
	case !hasTables:
		return errors.New(`relation "certnames" does not exist`)
	default:
		fmt.Println(len(content.Nodes))
	}
	return nil
}

func dumpDatabase(args []string) error {
	flags := pflag.NewFlagSet("pg_dump", pflag.ContinueOnError)
	format := flags.StringP("format", "F", "plain", "only custom, which pg_restore reads")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *format != "custom" && *format != "c" {
		return errors.New("the stand-in writes only the custom format")
	}
	content, _, err := connect(flags.Arg(0))
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(content)
}

func restoreDatabase(args []string) error {
	flags := pflag.NewFlagSet("pg_restore", pflag.ContinueOnError)
	name := flags.StringP("dbname", "d", "", "the database")
	list := flags.BoolP("list", "l", false, "only read the dump")
	flags.BoolP("single-transaction", "1", false, "always so")
	flags.StringP("exclude-schema", "N", "", "makes no difference to the stand-in")
	if err := flags.Parse(args); err != nil {
		return err
	}
	var dumped databaseContent
	if err := json.NewDecoder(os.Stdin).Decode(&dumped); err != nil {
		return errors.New("input file does not appear to be a valid archive")
	}
	if *list {
		return nil
	}
	switch _, hasTables, err := connect(*name); {
	case err != nil || dumped.Schema == "":
		return err
	case hasTables:
		return errors.New(`relation "certnames" already exists`)
	}
	record(eventLog, "pg_restore %d nodes", len(dumped.Nodes))
	return writeJSON(databaseFile, dumped)
}
