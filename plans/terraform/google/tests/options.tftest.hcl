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

run "private_machines" {
  command = plan

  variables {
    ssh_ip_mode    = "private"
    architecture   = "large"
    firewall_allow = []
    disable_lb     = true
    project        = "example.com:demo"
  }

  assert {
    condition     = length(google_compute_router_nat.pe) == 1 && length(google_compute_instance.server[0].network_interface[0].access_config) == 0
    error_message = "Private machines should get out through NAT."
  }

  assert {
    condition     = google_compute_firewall.allowed.disabled
    error_message = "An empty firewall_allow should let nobody in."
  }

  assert {
    condition     = output.pool == "pe-compiler-0-0123abcd.us-west1-b.c.demo.example.com.internal"
    error_message = "Without a load balancer the pool should be the first compiler."
  }
}

run "shared_subnet_and_no_compiler" {
  command = plan

  variables {
    subnet         = ["pe"]
    subnet_project = "host"
    architecture   = "large"
    compiler_count = 0
    tags           = { "2nd" : "X" }
    labels         = { "team" : "ops" }
    metadata       = { "ssh-keys" : "other:key" }
  }

  assert {
    condition     = length(google_compute_network.pe) == 0 && google_compute_instance.server[0].network_interface[0].subnetwork == "projects/host/regions/us-west1/subnetworks/pe" && length(google_compute_instance.server[0].network_interface[0].access_config) == 1
    error_message = "The machine should be public in the existing subnet."
  }

  assert {
    condition     = google_compute_firewall.allowed.project == "host" && google_compute_firewall.allowed.network == "projects/host/global/networks/shared"
    error_message = "The existing network should get the rules."
  }

  assert {
    condition     = length(google_compute_forwarding_rule.pool) == 0
    error_message = "There should be no load balancer without a compiler."
  }

  assert {
    condition     = google_compute_instance.server[0].labels == tomap({ tag_2nd = "x", team = "ops", pecdm-deployment = "0123abcd" }) && can(regex("^pecdm:ssh-ed25519 .*\nother:key$", google_compute_instance.server[0].metadata["ssh-keys"]))
    error_message = "Labels and metadata should add to the module's own."
  }
}

run "sizes_and_disks_by_slot" {
  command = plan

  variables {
    architecture   = "xlarge"
    replica        = true
    compiler_count = 2
    node_count     = 1
    slot_sizes     = { "server[1]" = "n2-standard-4", "compiler[1]" = "n2-standard-2" }
    slot_disks     = { "server[1]" = 80, "psql[0]" = 500 }
  }

  assert {
    condition = [for m in local.instances : "${m.machine_type}/${m.boot_disk[0].initialize_params[0].size}"] == [
      "e2-standard-4/50", "n2-standard-4/80", "e2-standard-8/500", "e2-standard-8/100", "e2-standard-2/25", "n2-standard-2/25", "e2-medium/25",
    ]
    error_message = "Each slot should get what is given for it, and otherwise the profile's."
  }
}

run "zones_for_accelerators_are_passed_over" {
  command = plan

  variables {
    replica = true
  }

  override_data {
    target = data.google_compute_zones.region
    values = { names = ["us-central1-a", "us-central1-ai1a", "us-central1-b"] }
  }

  assert {
    condition     = google_compute_instance.server[*].zone == ["us-central1-a", "us-central1-b"]
    error_message = "The servers should be in the first two ordinary zones."
  }
}

run "roles_are_no_slots" {
  command = plan

  variables {
    slot_sizes = { primary = "n2-standard-4" }
    slot_disks = { primary = 80 }
  }

  expect_failures = [var.slot_sizes, var.slot_disks]
}

run "destroy_looks_nothing_up" {
  command = plan

  variables {
    destroy      = true
    subnet       = ["pe"]
    architecture = "large"
  }

  assert {
    condition     = length(data.google_compute_zones.region) + length(data.google_compute_subnetwork.existing) == 0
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
    image_plan     = "a:b:c"
    lb_ip_mode     = "public"
    subnet         = ["a", "b"]
    firewall_allow = ["203.0.113.7"]
  }

  expect_failures = [var.image_plan, var.lb_ip_mode, var.subnet, var.firewall_allow]
}

run "first_apply" {
  variables {
    domain_name = "Example.com"
  }

  assert {
    condition     = output.nodes[0].name == "pe-server-0-0123abcd.example.com" && output.nodes[0].id == google_compute_instance.server[0].instance_id && output.account == "demo"
    error_message = "The outputs should describe the machine."
  }

  assert {
    condition     = output.nodes[0].state == "stopped" && output.nodes[0].start_command == "gcloud compute instances start pe-server-0-0123abcd --zone us-west1-b --project demo"
    error_message = "A terminated machine should show as stopped."
  }
}

run "later_changes_leave_the_machine" {
  command = plan

  variables {
    domain_name = "example.org"
    node_count  = 1
    tags        = { "lifetime" : "2d" }
  }

  override_data {
    target = data.google_compute_zones.region
    values = { names = ["us-west1-a", "us-west1-b", "us-west1-c"] }
  }

  assert {
    condition     = output.nodes[0].id == run.first_apply.nodes[0].id && output.nodes[0].name == run.first_apply.nodes[0].name && output.pool == run.first_apply.pool
    error_message = "The machine, its certname and the pool should stay."
  }

  assert {
    condition     = google_compute_instance.server[0].zone == "us-west1-b"
    error_message = "The machine should stay in its zone."
  }
}

run "a_disk_grows" {
  command = plan

  variables {
    slot_disks = { "server[0]" = 80 }
  }

  assert {
    condition     = google_compute_instance.server[0].boot_disk[0].initialize_params[0].size == 80
    error_message = "The machine's disk should get the new size."
  }
}

run "another_image_replaces_it" {
  variables {
    instance_image = "rhel-cloud/rhel-9"
  }

  assert {
    condition     = output.nodes[0].id != run.first_apply.nodes[0].id
    error_message = "The machine should have been replaced."
  }
}

run "open_edition" {
  command = plan

  variables {
    edition        = "open"
    architecture   = "large"
    instance_image = "debian-cloud/debian-12"
  }

  assert {
    condition     = one(google_compute_firewall.allowed.allow).ports == tolist(["22", "8081", "8140"]) && google_compute_forwarding_rule.pool[0].ports == toset(["8140"])
    error_message = "Only SSH, PuppetDB and Puppet Server should be open, and only Puppet Server balanced."
  }
}

run "stopped" {
  command = plan

  variables {
    architecture = "xlarge"
    node_count   = 1
    stopped      = true
  }

  assert {
    condition = alltrue([
      for machine in concat(google_compute_instance.server, google_compute_instance.psql, google_compute_instance.compiler, google_compute_instance.node) :
      machine.desired_status == "TERMINATED"
    ])
    error_message = "Every machine must be switched off."
  }
}
