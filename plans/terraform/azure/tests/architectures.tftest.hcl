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
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/demo-0123abcd/providers/Microsoft.Network/networkInterfaces/pe", private_ip_address = "10.138.1.4", internal_domain_name_suffix = "x.internal.cloudapp.net" }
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

run "standard" {
  command = plan

  variables {
    architecture    = "standard"
    replica         = false
    cluster_profile = "development"
    compiler_count  = 2
    node_count      = 1
  }

  assert {
    condition     = [for node in output.nodes : "${node.role}-${node.index}"] == ["primary-0", "agent-0"]
    error_message = "The nodes are not those of this architecture."
  }

  assert {
    condition     = [for m in local.instances : "${m.size}/${m.os_disk[0].disk_size_gb}"] == ["Standard_D2s_v5/50", "Standard_D2s_v5/30"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.source_image_reference[0].offer == "almalinux-x86_64" && m.source_image_reference[0].sku == "8-gen2" && length(m.plan) == 0])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.disable_password_authentication && one(m.admin_ssh_key).username == "pecdm"])
    error_message = "Every machine should take the key and no password."
  }

  assert {
    condition     = azurerm_network_security_rule.inbound["allowed"].source_address_prefixes == toset(["198.51.100.0/24", "203.0.113.7/32"]) && azurerm_network_security_rule.inbound["allowed"].destination_port_ranges == toset(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = [for key, rule in azurerm_network_security_rule.inbound : key if rule.access == "Deny"] == ["health-checks", "others"]
    error_message = "Health checks should get in only with a load balancer, and nothing else at all."
  }

  assert {
    condition     = length(azurerm_lb.pool) == 0
    error_message = "There should be no load balancer."
  }
}

run "standard_with_replica" {
  command = plan

  variables {
    architecture    = "standard"
    replica         = true
    cluster_profile = "production"
    compiler_count  = 2
    node_count      = 1
  }

  assert {
    condition     = [for node in output.nodes : "${node.role}-${node.index}"] == ["primary-0", "replica-0", "agent-0"]
    error_message = "The nodes are not those of this architecture."
  }

  assert {
    condition     = [for m in local.instances : "${m.size}/${m.os_disk[0].disk_size_gb}"] == ["Standard_D16ls_v5/100", "Standard_D16ls_v5/100", "Standard_D2s_v5/30"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.source_image_reference[0].offer == "almalinux-x86_64" && m.source_image_reference[0].sku == "8-gen2" && length(m.plan) == 0])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.disable_password_authentication && one(m.admin_ssh_key).username == "pecdm"])
    error_message = "Every machine should take the key and no password."
  }

  assert {
    condition     = azurerm_network_security_rule.inbound["allowed"].source_address_prefixes == toset(["198.51.100.0/24", "203.0.113.7/32"]) && azurerm_network_security_rule.inbound["allowed"].destination_port_ranges == toset(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = [for key, rule in azurerm_network_security_rule.inbound : key if rule.access == "Deny"] == ["health-checks", "others"]
    error_message = "Health checks should get in only with a load balancer, and nothing else at all."
  }

  assert {
    condition     = length(azurerm_lb.pool) == 0
    error_message = "There should be no load balancer."
  }
}

run "large" {
  command = plan

  variables {
    architecture    = "large"
    replica         = false
    cluster_profile = "development"
    compiler_count  = 2
    node_count      = 1
  }

  assert {
    condition     = [for node in output.nodes : "${node.role}-${node.index}"] == ["primary-0", "compiler-0", "compiler-1", "agent-0"]
    error_message = "The nodes are not those of this architecture."
  }

  assert {
    condition     = [for m in local.instances : "${m.size}/${m.os_disk[0].disk_size_gb}"] == ["Standard_D4s_v5/50", "Standard_D2s_v5/30", "Standard_D2s_v5/30", "Standard_D2s_v5/30"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.source_image_reference[0].offer == "almalinux-x86_64" && m.source_image_reference[0].sku == "8-gen2" && length(m.plan) == 0])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.disable_password_authentication && one(m.admin_ssh_key).username == "pecdm"])
    error_message = "Every machine should take the key and no password."
  }

  assert {
    condition     = azurerm_network_security_rule.inbound["allowed"].source_address_prefixes == toset(["198.51.100.0/24", "203.0.113.7/32"]) && azurerm_network_security_rule.inbound["allowed"].destination_port_ranges == toset(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = [for key, rule in azurerm_network_security_rule.inbound : key if rule.access == "Deny"] == ["others"]
    error_message = "Health checks should get in only with a load balancer, and nothing else at all."
  }

  assert {
    condition     = toset(values(azurerm_lb_rule.pool)[*].frontend_port) == toset([8140, 8142]) && length(azurerm_network_interface_backend_address_pool_association.compiler) == 2 && length(azurerm_public_ip.pool) == 0 && output.pool == "pool.pe-0123abcd.internal"
    error_message = "Both compilers should be behind a private load balancer on both ports."
  }
}

run "large_with_replica" {
  command = plan

  variables {
    architecture    = "large"
    replica         = true
    cluster_profile = "production"
    compiler_count  = 2
    node_count      = 1
  }

  assert {
    condition     = [for node in output.nodes : "${node.role}-${node.index}"] == ["primary-0", "replica-0", "compiler-0", "compiler-1", "agent-0"]
    error_message = "The nodes are not those of this architecture."
  }

  assert {
    condition     = [for m in local.instances : "${m.size}/${m.os_disk[0].disk_size_gb}"] == ["Standard_D16ls_v5/185", "Standard_D16ls_v5/185", "Standard_D8ls_v5/60", "Standard_D8ls_v5/60", "Standard_D2s_v5/30"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.source_image_reference[0].offer == "almalinux-x86_64" && m.source_image_reference[0].sku == "8-gen2" && length(m.plan) == 0])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.disable_password_authentication && one(m.admin_ssh_key).username == "pecdm"])
    error_message = "Every machine should take the key and no password."
  }

  assert {
    condition     = azurerm_network_security_rule.inbound["allowed"].source_address_prefixes == toset(["198.51.100.0/24", "203.0.113.7/32"]) && azurerm_network_security_rule.inbound["allowed"].destination_port_ranges == toset(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = [for key, rule in azurerm_network_security_rule.inbound : key if rule.access == "Deny"] == ["others"]
    error_message = "Health checks should get in only with a load balancer, and nothing else at all."
  }

  assert {
    condition     = toset(values(azurerm_lb_rule.pool)[*].frontend_port) == toset([8140, 8142]) && length(azurerm_network_interface_backend_address_pool_association.compiler) == 2 && length(azurerm_public_ip.pool) == 0 && output.pool == "pool.pe-0123abcd.internal"
    error_message = "Both compilers should be behind a private load balancer on both ports."
  }
}

run "xlarge" {
  command = plan

  variables {
    architecture    = "xlarge"
    replica         = false
    cluster_profile = "development"
    compiler_count  = 2
    node_count      = 1
  }

  assert {
    condition     = [for node in output.nodes : "${node.role}-${node.index}"] == ["primary-0", "database-0", "compiler-0", "compiler-1", "agent-0"]
    error_message = "The nodes are not those of this architecture."
  }

  assert {
    condition     = [for m in local.instances : "${m.size}/${m.os_disk[0].disk_size_gb}"] == ["Standard_D4s_v5/50", "Standard_D8s_v5/100", "Standard_D2s_v5/30", "Standard_D2s_v5/30", "Standard_D2s_v5/30"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.source_image_reference[0].offer == "almalinux-x86_64" && m.source_image_reference[0].sku == "8-gen2" && length(m.plan) == 0])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.disable_password_authentication && one(m.admin_ssh_key).username == "pecdm"])
    error_message = "Every machine should take the key and no password."
  }

  assert {
    condition     = azurerm_network_security_rule.inbound["allowed"].source_address_prefixes == toset(["198.51.100.0/24", "203.0.113.7/32"]) && azurerm_network_security_rule.inbound["allowed"].destination_port_ranges == toset(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = [for key, rule in azurerm_network_security_rule.inbound : key if rule.access == "Deny"] == ["others"]
    error_message = "Health checks should get in only with a load balancer, and nothing else at all."
  }

  assert {
    condition     = toset(values(azurerm_lb_rule.pool)[*].frontend_port) == toset([8140, 8142]) && length(azurerm_network_interface_backend_address_pool_association.compiler) == 2 && length(azurerm_public_ip.pool) == 0 && output.pool == "pool.pe-0123abcd.internal"
    error_message = "Both compilers should be behind a private load balancer on both ports."
  }
}

run "xlarge_with_replica" {
  command = plan

  variables {
    architecture    = "xlarge"
    replica         = true
    cluster_profile = "production"
    compiler_count  = 2
    node_count      = 1
  }

  assert {
    condition     = [for node in output.nodes : "${node.role}-${node.index}"] == ["primary-0", "replica-0", "database-0", "database-1", "compiler-0", "compiler-1", "agent-0"]
    error_message = "The nodes are not those of this architecture."
  }

  assert {
    condition     = [for m in local.instances : "${m.size}/${m.os_disk[0].disk_size_gb}"] == ["Standard_D16ls_v5/185", "Standard_D16ls_v5/185", "Standard_E16s_v5/330", "Standard_E16s_v5/330", "Standard_D8ls_v5/60", "Standard_D8ls_v5/60", "Standard_D2s_v5/30"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.source_image_reference[0].offer == "almalinux-x86_64" && m.source_image_reference[0].sku == "8-gen2" && length(m.plan) == 0])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.disable_password_authentication && one(m.admin_ssh_key).username == "pecdm"])
    error_message = "Every machine should take the key and no password."
  }

  assert {
    condition     = azurerm_network_security_rule.inbound["allowed"].source_address_prefixes == toset(["198.51.100.0/24", "203.0.113.7/32"]) && azurerm_network_security_rule.inbound["allowed"].destination_port_ranges == toset(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = [for key, rule in azurerm_network_security_rule.inbound : key if rule.access == "Deny"] == ["others"]
    error_message = "Health checks should get in only with a load balancer, and nothing else at all."
  }

  assert {
    condition     = toset(values(azurerm_lb_rule.pool)[*].frontend_port) == toset([8140, 8142]) && length(azurerm_network_interface_backend_address_pool_association.compiler) == 2 && length(azurerm_public_ip.pool) == 0 && output.pool == "pool.pe-0123abcd.internal"
    error_message = "Both compilers should be behind a private load balancer on both ports."
  }
}
