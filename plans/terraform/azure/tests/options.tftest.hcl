mock_provider "azurerm" {
  mock_data "azurerm_client_config" {
    defaults = { subscription_id = "00000000-0000-0000-0000-000000000001" }
  }

  mock_data "azurerm_virtual_machine" {
    defaults = { power_state = "deallocated" }
  }

  mock_resource "azurerm_subnet" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/demo-0123abcd/providers/Microsoft.Network/virtualNetworks/pe/subnets/pe" }
  }

  mock_resource "azurerm_public_ip" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/demo-0123abcd/providers/Microsoft.Network/publicIPAddresses/pe", ip_address = "192.0.2.1" }
  }

  mock_resource "azurerm_network_interface" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/demo-0123abcd/providers/Microsoft.Network/networkInterfaces/pe", private_ip_address = "10.138.1.4", internal_domain_name_suffix = "abcdefghijklmnopqrstuvwxyz.phxx.internal.cloudapp.net" }
  }

  mock_resource "azurerm_network_security_group" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/demo-0123abcd/providers/Microsoft.Network/networkSecurityGroups/pe" }
  }
}

variables {
  deployment_id  = "0123abcd"
  ssh_public_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIKRG+sUyQSIJ22CJb1yv2sKuXSkufosrTvr6tXvtBssT test"
  project        = "demo"
  firewall_allow = ["203.0.113.7/32", "198.51.100.9/24"]
  tags           = { "Created By" = "a.b@example.com" }
}

run "private_machines_behind_a_public_balancer" {
  command = plan

  variables {
    ssh_ip_mode    = "private"
    architecture   = "large"
    lb_ip_mode     = "public"
    firewall_allow = []
    instance_image = "p:o:s:latest"
    image_plan     = "s:o:p"
  }

  assert {
    condition     = length(azurerm_nat_gateway.pe) == 1 && length(azurerm_public_ip.machine) == 0 && length(azurerm_public_ip.pool) == 1
    error_message = "Private machines should get out through NAT."
  }

  assert {
    condition     = azurerm_network_security_rule.inbound["allowed"].access == "Deny"
    error_message = "An empty firewall_allow should let nobody in."
  }

  assert {
    condition     = azurerm_linux_virtual_machine.server[0].plan[0].publisher == "p" && azurerm_linux_virtual_machine.server[0].source_image_reference[0].sku == "s"
    error_message = "The image and its plan should be used."
  }
}

run "existing_subnet_and_no_compiler" {
  command = plan

  variables {
    subnet         = ["/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/demo-0123abcd/providers/Microsoft.Network/virtualNetworks/theirs/subnets/a"]
    architecture   = "large"
    compiler_count = 0
    instance_image = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/images/providers/Microsoft.Compute/images/pe"
  }

  assert {
    condition     = length(azurerm_virtual_network.pe) == 0 && azurerm_network_interface.machine["server-0"].ip_configuration[0].subnet_id == var.subnet[0] && length(azurerm_network_interface_security_group_association.machine) == 1
    error_message = "The machine should be firewalled in the existing subnet."
  }

  assert {
    condition     = length(azurerm_lb.pool) == 0
    error_message = "There should be no load balancer without a compiler."
  }

  assert {
    condition     = azurerm_linux_virtual_machine.server[0].source_image_id == var.instance_image && length(azurerm_linux_virtual_machine.server[0].source_image_reference) == 0
    error_message = "An image id should be used as it is."
  }
}

run "open_edition" {
  command = plan

  variables {
    edition        = "open"
    architecture   = "large"
    instance_image = "Debian:debian-12:12-gen2:latest"
  }

  assert {
    condition     = azurerm_network_security_rule.inbound["allowed"].destination_port_ranges == toset(["22", "8081", "8140"]) && values(azurerm_lb_rule.pool)[*].frontend_port == [8140]
    error_message = "Only SSH, PuppetDB and Puppet Server should be open, and only Puppet Server balanced."
  }
}

run "sizes_and_disks_by_slot" {
  command = plan

  variables {
    architecture   = "xlarge"
    replica        = true
    compiler_count = 2
    node_count     = 1
    slot_sizes     = { "server[1]" = "Standard_E4s_v5", "compiler[1]" = "Standard_E2s_v5" }
    slot_disks     = { "server[1]" = 80, "psql[0]" = 500 }
  }

  assert {
    condition = [for m in local.instances : "${m.size}/${m.os_disk[0].disk_size_gb}"] == [
      "Standard_D4s_v5/50", "Standard_E4s_v5/80", "Standard_D8s_v5/500", "Standard_D8s_v5/100", "Standard_D2s_v5/30", "Standard_E2s_v5/30", "Standard_D2s_v5/30",
    ]
    error_message = "Each slot should get what is given for it, and otherwise the profile's."
  }
}

run "roles_are_no_slots" {
  command = plan

  variables {
    slot_sizes = { primary = "Standard_E4s_v5" }
    slot_disks = { primary = 80 }
  }

  expect_failures = [var.slot_sizes, var.slot_disks]
}

run "destroy_looks_nothing_up" {
  command = plan

  variables {
    destroy      = true
    subnet       = ["/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/demo-0123abcd/providers/Microsoft.Network/virtualNetworks/theirs/subnets/a"]
    architecture = "large"
  }

  assert {
    condition     = length(data.azurerm_virtual_machine.power) == 0
    error_message = "A destroy should read nothing that may be gone."
  }
}

run "another_account" {
  command = plan

  variables {
    account = "other"
  }

  expect_failures = [output.account]
}

run "bad_input" {
  command = plan

  variables {
    image_plan     = "a"
    subnet_project = "host"
    subnet         = ["name"]
    firewall_allow = ["203.0.113.7"]
  }

  expect_failures = [var.image_plan, var.subnet_project, var.subnet, var.firewall_allow]
}

run "first_apply" {
  variables {
    domain_name = "Example.com"
  }

  assert {
    condition     = output.nodes[0].name == "pe-server-0-0123abcd.example.com" && output.nodes[0].id == azurerm_linux_virtual_machine.server[0].virtual_machine_id
    error_message = "The outputs should describe the machine."
  }

  assert {
    condition     = output.nodes[0].state == "stopped" && output.nodes[0].start_command == "az vm start --subscription ${output.account} --resource-group 'demo-0123abcd' --name pe-server-0-0123abcd"
    error_message = "A deallocated machine should show as stopped."
  }
}

run "later_changes_leave_the_machine" {
  command = plan

  variables {
    domain_name = "example.org"
    node_count  = 1
    tags        = { "lifetime" : "2d" }
  }

  assert {
    condition     = output.nodes[0].id == run.first_apply.nodes[0].id && output.nodes[0].name == run.first_apply.nodes[0].name && output.pool == run.first_apply.pool
    error_message = "The machine, its certname and the pool should stay."
  }

  assert {
    condition     = output.nodes[0].state == "stopped" && output.nodes[0].address == "192.0.2.1"
    error_message = "The plan should know the state and address of a machine that it changes."
  }
}

# The first machine has a long host name, since it was made with domain_name.
run "only_new_machines_get_short_names" {
  variables {
    node_count = 11
  }

  assert {
    condition     = output.nodes[0].name == run.first_apply.nodes[0].name && azurerm_linux_virtual_machine.server[0].computer_name == "pe-server-0-0123abcd"
    error_message = "A machine that exists should keep its certname and its host name."
  }

  assert {
    condition     = output.nodes[11].name == "n10-0123ab.abcdefghijklmnopqrstuvwxyz.phxx.internal.cloudapp.net" && length(output.nodes[11].name) <= 64
    error_message = "A new machine's certname should fit in a common name."
  }

  assert {
    condition     = azurerm_linux_virtual_machine.node[10].computer_name == "n10-0123ab"
    error_message = "The certname should start with the host name, which Azure resolves."
  }
}
