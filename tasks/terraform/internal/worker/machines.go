package worker

import (
	"encoding/json"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// machineType is what pecdm knows of a resource type whose objects are machines.
type machineType struct {
	// size and disk lead to the machine's type, and to the gigabytes of its first disk.
	size string
	disk []any
	// restarting are the attributes that the provider stops the machine to change.
	restarting []string
}

func machineTypeOf(resourceType string) (machineType, bool) {
	switch resourceType {
	case "aws_instance":
		return machineType{size: "instance_type", disk: []any{"root_block_device", 0, "volume_size"},
			restarting: []string{"instance_type", "user_data", "user_data_base64", "cpu_options",
				"capacity_reservation_specification"}}, true
	case "google_compute_instance":
		return machineType{size: "machine_type", disk: []any{"boot_disk", 0, "initialize_params", 0, "size"},
			restarting: []string{"machine_type", "min_cpu_platform", "service_account", "enable_display", "shielded_instance_config",
				"advanced_machine_features", "scheduling", "network_interface[0].network", "network_interface[0].subnetwork"}}, true
	case "azurerm_linux_virtual_machine", "azurerm_windows_virtual_machine":
		return machineType{size: "size", disk: []any{"os_disk", 0, "disk_size_gb"},
			restarting: []string{"size", "os_disk", "network_interface_ids", "additional_capabilities", "encryption_at_host_enabled",
				"proximity_placement_group_id", "dedicated_host_id", "dedicated_host_group_id", "capacity_reservation_group_id",
				"disk_controller_type", "max_bid_price"}}, true
	}
	return machineType{}, false
}

// restarts reports whether an update of these attributes is known to restart a machine.
func restarts(resourceType string, attributes []Attribute) bool {
	known, _ := machineTypeOf(resourceType)
	return slices.ContainsFunc(attributes, func(attribute Attribute) bool { return attribute.Under(known.restarting...) })
}

// Size is a machine's type, and its first disk in gigabytes. Each is zero where it is not known, or there is no machine.
type Size struct {
	Type string `json:"type,omitempty"`
	Disk int64  `json:"disk,omitempty"`
}

// Machine is a machine's size as a plan would leave it, as the plan found it, and as the state had it before the plan looked.
type Machine struct {
	Address                string `json:"address"`
	Planned, Found, Stored Size
}

func (m machineType) sizeIn(values any) Size {
	var size Size
	size.Type, _ = dig(values, m.size).(string)
	disk, _ := dig(values, m.disk...).(json.Number)
	size.Disk, _ = disk.Int64() // zero if it is not known yet
	return size
}

func machinesIn(plan *tfjson.Plan) []Machine {
	stored := map[string]any{}
	for _, drift := range plan.ResourceDrift {
		if drift.DeposedKey == "" {
			stored[drift.Address] = drift.Change.Before
		}
	}
	var machines []Machine
	for _, resource := range plan.ResourceChanges {
		known, isMachine := machineTypeOf(resource.Type)
		if !isMachine || resource.Mode != tfjson.ManagedResourceMode || resource.DeposedKey != "" {
			continue
		}
		machine := Machine{Address: resource.Address,
			Planned: known.sizeIn(resource.Change.After), Found: known.sizeIn(resource.Change.Before)}
		machine.Stored = machine.Found
		if values, drifted := stored[resource.Address]; drifted {
			machine.Stored = known.sizeIn(values)
		}
		machines = append(machines, machine)
	}
	return machines
}
