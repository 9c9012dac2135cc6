package plans

import (
	"bytes"
	"testing"
)

// Each cloud's module is copied into a deployment on its own, so it holds its own copy of the files that all three share.
func TestCloudsShareTheSameFiles(t *testing.T) {
	read := func(cloud, name string) []byte {
		data, err := terraform.ReadFile("terraform/" + cloud + "/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for _, name := range []string{"topology.tf", "variables.tf"} {
		for _, cloud := range []string{"azure", "google"} {
			if !bytes.Equal(read("aws", name), read(cloud, name)) {
				t.Errorf("%s differs between aws and %s; make the same change in all three clouds", name, cloud)
			}
		}
	}
}
