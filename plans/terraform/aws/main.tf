# PE's machines on AWS. The contract is in docs/reference/modules.md.

terraform {
  required_version = ">= 1.6"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

provider "aws" {
  region = var.region
}

locals {
  tags       = merge({ project = var.project }, var.tags, { pecdm-deployment = var.deployment_id })
  named_tags = merge(local.tags, { Name = local.prefix })

  # A machine without internalDNS has its private DNS name as its certname.
  machine_tags = {
    for machine in local.machines : machine.key => merge(
      local.tags,
      { Name = machine.name },
      local.domain == null ? {} : { internalDNS = "${machine.name}.${local.domain}" },
    )
  }
}

# AWS never gives a key back, so an imported key pair would be replaced if its
# text were compared. The name stands for the text instead.
resource "aws_key_pair" "pe" {
  key_name   = "${local.prefix}-${substr(sha256(local.public_key), 0, 8)}"
  public_key = local.public_key
  tags       = local.named_tags

  lifecycle {
    ignore_changes = [public_key]
  }
}

# The machines ignore what these parameters resolve to, and are replaced when
# the parameters themselves change.
resource "terraform_data" "launch" {
  input = { instance_image = var.instance_image, ssh_ip_mode = var.ssh_ip_mode }
}

resource "aws_ec2_instance_state" "running" {
  for_each = { for i, machine in local.machines : machine.key => i }

  instance_id = local.instances[each.value].id
  state       = var.stopped ? "stopped" : "running"
}
