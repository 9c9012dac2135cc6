# PE's machines on Google Cloud. The contract is in docs/reference/modules.md.

terraform {
  required_version = ">= 1.6"

  required_providers {
    google = {
      source = "hashicorp/google"
      # An earlier one replaces a machine to grow its disk.
      version = "~> 7.22"
    }
  }
}

provider "google" {
  project = var.project
  region  = var.region
}

locals {
  # A label is up to 63 lower-case letters, digits, dashes and underscores,
  # and its key starts with a letter. Two tags may come to the same key.
  tag_labels = {
    for key, value in var.tags :
    substr(replace(replace(lower(key), "/[^a-z0-9_-]/", "_"), "/^([^a-z])/", "tag_$1"), 0, 63) =>
    substr(replace(lower(value), "/[^a-z0-9_-]/", "_"), 0, 63)...
  }
  labels = merge({ for key, values in local.tag_labels : key => values[0] }, var.labels, { pecdm-deployment = var.deployment_id })

  # For the resources that take no labels.
  description = "pecdm-deployment=${var.deployment_id}"

  # The project example.com:demo is demo.example.com in DNS.
  project_domain = "c.${join(".", reverse(split(":", local.account)))}.internal"

  # OS Login, if the project turns it on, would make the machines ignore the key.
  metadata = {
    for machine in local.machines : machine.key => merge({ enable-oslogin = "FALSE" }, var.metadata, {
      ssh-keys                                                            = join("\n", compact(["${var.ssh_user}:${local.public_key} ${var.ssh_user}", lookup(var.metadata, "ssh-keys", "")]))
      internalDNS                                                         = "${machine.name}.${coalesce(local.domain, "${element(local.zones, machine.slot)}.${local.project_domain}")}"
    })
  }
}

# The machines ignore what the image resolves to, and are replaced when the
# parameter itself changes, or the subnet does.
resource "terraform_data" "launch" {
  input = { instance_image = var.instance_image, subnet = var.subnet, subnet_project = var.subnet_project }

  lifecycle {
    precondition {
      condition     = var.subnet_project == null || length(var.subnet) > 0
      error_message = "subnet_project needs a subnet."
    }
  }
}
