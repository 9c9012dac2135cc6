mock_provider "google" {
  mock_data "google_compute_zones" {
    defaults = { names = ["us-west1-b", "us-west1-c"] }
  }

  mock_data "google_compute_subnetwork" {
    defaults = { network = "projects/host/global/networks/shared" }
  }

  mock_resource "google_compute_instance" {
    defaults = { current_status = "TERMINATED" }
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
    condition     = [for m in local.instances : "${m.machine_type}/${m.boot_disk[0].initialize_params[0].size}"] == ["e2-standard-2/50", "e2-medium/25"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.boot_disk[0].initialize_params[0].image == "almalinux-cloud/almalinux-8"])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.labels == tomap({ pecdm-deployment = "0123abcd", created_by = "a_b_example_com" }) && m.tags == toset(["pe-0123abcd"])])
    error_message = "Every machine should have valid labels, and the network tag that the firewall names."
  }

  assert {
    condition     = google_compute_firewall.allowed.source_ranges == toset(["198.51.100.0/24", "203.0.113.7/32"]) && one(google_compute_firewall.allowed.allow).ports == tolist(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = google_compute_firewall.machines.source_tags == toset(["pe-0123abcd"]) && google_compute_firewall.machines.source_ranges == null
    error_message = "Only the machines should reach other ports."
  }

  assert {
    condition     = length(google_compute_forwarding_rule.pool) + length(google_compute_firewall.health_checks) == 0
    error_message = "There should be no load balancer, and no rule for its checks."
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
    condition     = [for m in local.instances : "${m.machine_type}/${m.boot_disk[0].initialize_params[0].size}"] == ["n2-custom-12-24576/100", "n2-custom-12-24576/100", "e2-medium/25"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.boot_disk[0].initialize_params[0].image == "almalinux-cloud/almalinux-8"])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.labels == tomap({ pecdm-deployment = "0123abcd", created_by = "a_b_example_com" }) && m.tags == toset(["pe-0123abcd"])])
    error_message = "Every machine should have valid labels, and the network tag that the firewall names."
  }

  assert {
    condition     = google_compute_firewall.allowed.source_ranges == toset(["198.51.100.0/24", "203.0.113.7/32"]) && one(google_compute_firewall.allowed.allow).ports == tolist(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = google_compute_firewall.machines.source_tags == toset(["pe-0123abcd"]) && google_compute_firewall.machines.source_ranges == null
    error_message = "Only the machines should reach other ports."
  }

  assert {
    condition     = length(google_compute_forwarding_rule.pool) + length(google_compute_firewall.health_checks) == 0
    error_message = "There should be no load balancer, and no rule for its checks."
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
    condition     = [for m in local.instances : "${m.machine_type}/${m.boot_disk[0].initialize_params[0].size}"] == ["e2-standard-4/50", "e2-standard-2/25", "e2-standard-2/25", "e2-medium/25"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.boot_disk[0].initialize_params[0].image == "almalinux-cloud/almalinux-8"])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.labels == tomap({ pecdm-deployment = "0123abcd", created_by = "a_b_example_com" }) && m.tags == toset(["pe-0123abcd"])])
    error_message = "Every machine should have valid labels, and the network tag that the firewall names."
  }

  assert {
    condition     = google_compute_firewall.allowed.source_ranges == toset(["198.51.100.0/24", "203.0.113.7/32"]) && one(google_compute_firewall.allowed.allow).ports == tolist(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = google_compute_firewall.machines.source_tags == toset(["pe-0123abcd"]) && google_compute_firewall.machines.source_ranges == null
    error_message = "Only the machines should reach other ports."
  }

  assert {
    condition     = google_compute_forwarding_rule.pool[0].ports == toset(["8140", "8142"]) && length(google_compute_network_endpoint.compiler) == 2 && one(google_compute_firewall.health_checks[0].allow).ports == tolist(["8140"])
    error_message = "Both compilers should be behind the load balancer, and open to its checks."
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
    condition     = [for m in local.instances : "${m.machine_type}/${m.boot_disk[0].initialize_params[0].size}"] == ["n2-custom-16-32768/185", "n2-custom-16-32768/185", "n2-custom-6-12288/60", "n2-custom-6-12288/60", "e2-medium/25"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.boot_disk[0].initialize_params[0].image == "almalinux-cloud/almalinux-8"])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.labels == tomap({ pecdm-deployment = "0123abcd", created_by = "a_b_example_com" }) && m.tags == toset(["pe-0123abcd"])])
    error_message = "Every machine should have valid labels, and the network tag that the firewall names."
  }

  assert {
    condition     = google_compute_firewall.allowed.source_ranges == toset(["198.51.100.0/24", "203.0.113.7/32"]) && one(google_compute_firewall.allowed.allow).ports == tolist(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = google_compute_firewall.machines.source_tags == toset(["pe-0123abcd"]) && google_compute_firewall.machines.source_ranges == null
    error_message = "Only the machines should reach other ports."
  }

  assert {
    condition     = google_compute_forwarding_rule.pool[0].ports == toset(["8140", "8142"]) && length(google_compute_network_endpoint.compiler) == 2 && one(google_compute_firewall.health_checks[0].allow).ports == tolist(["8140"])
    error_message = "Both compilers should be behind the load balancer, and open to its checks."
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
    condition     = [for m in local.instances : "${m.machine_type}/${m.boot_disk[0].initialize_params[0].size}"] == ["e2-standard-4/50", "e2-standard-8/100", "e2-standard-2/25", "e2-standard-2/25", "e2-medium/25"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.boot_disk[0].initialize_params[0].image == "almalinux-cloud/almalinux-8"])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.labels == tomap({ pecdm-deployment = "0123abcd", created_by = "a_b_example_com" }) && m.tags == toset(["pe-0123abcd"])])
    error_message = "Every machine should have valid labels, and the network tag that the firewall names."
  }

  assert {
    condition     = google_compute_firewall.allowed.source_ranges == toset(["198.51.100.0/24", "203.0.113.7/32"]) && one(google_compute_firewall.allowed.allow).ports == tolist(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = google_compute_firewall.machines.source_tags == toset(["pe-0123abcd"]) && google_compute_firewall.machines.source_ranges == null
    error_message = "Only the machines should reach other ports."
  }

  assert {
    condition     = google_compute_forwarding_rule.pool[0].ports == toset(["8140", "8142"]) && length(google_compute_network_endpoint.compiler) == 2 && one(google_compute_firewall.health_checks[0].allow).ports == tolist(["8140"])
    error_message = "Both compilers should be behind the load balancer, and open to its checks."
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
    condition     = [for m in local.instances : "${m.machine_type}/${m.boot_disk[0].initialize_params[0].size}"] == ["n2-custom-16-32768/185", "n2-custom-16-32768/185", "n2-highmem-16/330", "n2-highmem-16/330", "n2-custom-6-12288/60", "n2-custom-6-12288/60", "e2-medium/25"]
    error_message = "The sizes are not those of this architecture and profile."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.boot_disk[0].initialize_params[0].image == "almalinux-cloud/almalinux-8"])
    error_message = "Every machine should get the default image."
  }

  assert {
    condition     = alltrue([for m in local.instances : m.labels == tomap({ pecdm-deployment = "0123abcd", created_by = "a_b_example_com" }) && m.tags == toset(["pe-0123abcd"])])
    error_message = "Every machine should have valid labels, and the network tag that the firewall names."
  }

  assert {
    condition     = google_compute_firewall.allowed.source_ranges == toset(["198.51.100.0/24", "203.0.113.7/32"]) && one(google_compute_firewall.allowed.allow).ports == tolist(["22", "443", "4433", "8081", "8140", "8142-8143", "8170"])
    error_message = "Only firewall_allow should reach SSH and PE's ports."
  }

  assert {
    condition     = google_compute_firewall.machines.source_tags == toset(["pe-0123abcd"]) && google_compute_firewall.machines.source_ranges == null
    error_message = "Only the machines should reach other ports."
  }

  assert {
    condition     = google_compute_forwarding_rule.pool[0].ports == toset(["8140", "8142"]) && length(google_compute_network_endpoint.compiler) == 2 && one(google_compute_firewall.health_checks[0].allow).ports == tolist(["8140"])
    error_message = "Both compilers should be behind the load balancer, and open to its checks."
  }
}
