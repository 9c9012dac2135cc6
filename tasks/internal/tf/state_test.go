package tf

import "testing"

type withID struct{ ID string }

func TestStateIsRead(t *testing.T) {
	state, err := ParseState[withID]([]byte(`{"version": 4, "lineage": "first", "serial": 3, "resources": [
		{"mode": "managed", "type": "vm", "name": "web", "instances": [{"index_key": "a", "attributes": {"id": "i-1", "size": 2}}]},
		{"module": "module.net", "mode": "data", "type": "vpc", "name": "old", "instances": [{"attributes_flat": {"id": "v-1"}}]}]}`))
	if err != nil || state.Lineage != "first" || state.Serial != 3 || len(state.Resources) != 2 {
		t.Fatalf("got %+v, %v", state, err)
	}
	vm, vpc := state.Resources[0], state.Resources[1]
	if !vm.Managed() || vm.Address() != "vm.web" || string(vm.Instances[0].Key) != `"a"` || vm.Instances[0].Attributes.ID != "i-1" {
		t.Errorf("%s is %+v", vm.Address(), vm)
	}
	if vpc.Managed() || vpc.Address() != "module.net.data.vpc.old" || vpc.Instances[0].FlatAttributes.ID != "v-1" {
		t.Errorf("%s is %+v", vpc.Address(), vpc)
	}
}

func TestWhatIsNoStateIsRefused(t *testing.T) {
	for _, text := range []string{"", "{}", "[]", "null", `{"version": 4, "resources": [`, `{"version": 4, "resources": {}}`} {
		if _, err := ParseState[withID]([]byte(text)); err == nil {
			t.Errorf("%q was taken for a state", text)
		}
	}
}
