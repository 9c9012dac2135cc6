mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111111111111" }
  }

  mock_data "aws_ami_ids" {
    defaults = { ids = ["ami-2", "ami-1"] }
  }

  mock_data "aws_availability_zones" {
    defaults = { names = ["us-west-2b", "us-west-2c", "us-west-2d"] }
  }

  mock_data "aws_ec2_instance_type_offerings" {
    defaults = { locations = ["us-west-2a", "us-west-2b", "us-west-2d"] }
  }

  mock_data "aws_subnet" {
    defaults = { vpc_id = "vpc-1", availability_zone = "us-west-2a", map_public_ip_on_launch = false }
  }

  mock_data "aws_vpc" {
    defaults = { enable_dns_support = true, enable_dns_hostnames = true }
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
  }

  assert {
    condition     = length(aws_nat_gateway.pe) == 1 && !aws_subnet.machines[0].map_public_ip_on_launch && !aws_lb.pool[0].internal
    error_message = "Private machines should get out through NAT."
  }

  assert {
    condition     = one(aws_security_group.pe.ingress).self
    error_message = "An empty firewall_allow should let nobody in."
  }
}

run "existing_subnet_and_no_compiler" {
  command = plan

  variables {
    subnet         = ["subnet-1"]
    architecture   = "large"
    compiler_count = 0
    instance_image = "1/a/b-*/abcdefghij0123456789abcde"
  }

  assert {
    condition     = length(aws_vpc.pe) == 0 && aws_instance.server[0].subnet_id == "subnet-1" && aws_instance.server[0].associate_public_ip_address && aws_security_group.pe.vpc_id == "vpc-1"
    error_message = "The machine should be public, and firewalled, in the existing subnet."
  }

  assert {
    condition     = length(aws_lb.pool) == 0
    error_message = "There should be no load balancer without a compiler."
  }

  assert {
    condition     = toset(flatten([for filter in data.aws_ami_ids.matching[0].filter : filter.values])) == toset(["a/b-*", "abcdefghij0123456789abcde", "x86_64", "available"])
    error_message = "The name and the product code should be told apart."
  }
}

run "no_image" {
  command = plan

  override_data {
    target = data.aws_ami_ids.matching
    values = { ids = [] }
  }

  expect_failures = [aws_instance.server]
}

run "sizes_and_disks_by_slot" {
  command = plan

  variables {
    architecture   = "xlarge"
    replica        = true
    compiler_count = 2
    node_count     = 1
    slot_sizes     = { "server[1]" = "m6i.xlarge", "compiler[1]" = "m6i.large" }
    slot_disks     = { "server[1]" = 80, "psql[0]" = 500 }
  }

  assert {
    condition = [for m in local.instances : "${m.instance_type}/${m.root_block_device[0].volume_size}"] == [
      "t3.xlarge/50", "m6i.xlarge/80", "t3.2xlarge/500", "t3.2xlarge/100", "t3.large/25", "m6i.large/25", "t3.small/15",
    ]
    error_message = "Each slot should get what is given for it, and otherwise the profile's."
  }
}

run "a_type_that_the_region_lacks" {
  command = plan

  variables {
    subnet     = ["subnet-1"]
    slot_sizes = { "server[0]" = "t3.nonesuch" }
  }

  override_data {
    target = data.aws_ec2_instance_type_offerings.sizes
    values = { locations = [] }
  }

  expect_failures = [data.aws_ec2_instance_type_offerings.sizes]
}

run "roles_are_no_slots" {
  command = plan

  variables {
    slot_sizes = { primary = "m6i.xlarge" }
    slot_disks = { primary = 80 }
  }

  expect_failures = [var.slot_sizes, var.slot_disks]
}

run "destroy_looks_nothing_up" {
  command = plan

  variables {
    destroy      = true
    subnet       = ["subnet-1"]
    architecture = "large"
  }

  assert {
    condition     = length(data.aws_ami_ids.matching) + length(data.aws_subnet.existing) + length(data.aws_vpc.existing) == 0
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
    subnet_project = "host"
    labels         = { "a" : "b" }
    firewall_allow = ["203.0.113.7"]
  }

  expect_failures = [var.image_plan, var.subnet_project, var.labels, var.firewall_allow]
}

run "first_apply" {
  variables {
    domain_name = "Example.com"
  }

  assert {
    condition     = output.nodes[0].name == "pe-server-0-0123abcd.example.com" && output.nodes[0].address == aws_instance.server[0].public_ip && output.account == "111111111111"
    error_message = "The outputs should describe the machine."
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
    target = data.aws_ami_ids.matching
    values = { ids = ["ami-3"] }
  }

  override_data {
    target = data.aws_availability_zones.region
    values = { names = ["us-west-2a", "us-west-2b", "us-west-2d"] }
  }

  assert {
    condition     = output.nodes[0].id == run.first_apply.nodes[0].id && output.nodes[0].name == run.first_apply.nodes[0].name && output.pool == run.first_apply.pool
    error_message = "The machine, its certname and the pool should stay."
  }

  assert {
    condition     = aws_instance.server[0].ami == "ami-2" && aws_instance.node[0].ami == "ami-3"
    error_message = "Only a new machine should get the new image."
  }

  assert {
    condition     = aws_subnet.machines[*].availability_zone == ["us-west-2b", "us-west-2d"]
    error_message = "The subnets should stay in the first zones that offered the sizes."
  }
}

run "another_image_replaces_it" {
  variables {
    instance_image = "1/other"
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
    instance_image = "136693071363/debian-12-amd64-*"
  }

  assert {
    condition     = toset([for rule in aws_security_group.pe.ingress : rule.from_port if rule.self != true]) == toset([22, 8081, 8140]) && values(aws_lb_listener.pool)[*].port == [8140]
    error_message = "Only SSH, PuppetDB and Puppet Server should be open, and only Puppet Server balanced."
  }
}
