# PE's machines on Azure. The contract is in docs/reference/modules.md.

terraform {
  required_version = ">= 1.6"

  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.35"
    }
  }
}

provider "azurerm" {
  features {}

  resource_provider_registrations = "none"
  resource_providers_to_register  = ["Microsoft.Compute", "Microsoft.Network"]
}

locals {
  resource_group = "${var.project}-${var.deployment_id}"
  tags           = merge(var.tags, { pecdm-deployment = var.deployment_id })
  by_key         = { for machine in local.machines : machine.key => machine }

  # Azure resolves a machine's host name in the network's own domain, which has up
  # to 53 characters. A certificate's common name may have 64, so that leaves 10.
  host_names = {
    for key, machine in local.by_key :
    key => local.domain == null ? "${substr(machine.kind, 0, 1)}${machine.slot}-${substr(var.deployment_id, 0, 6)}" : machine.name
  }

  machine_tags = {
    for key, host in local.host_names : key => merge(local.tags, {
      internalDNS = "${host}.${local.domain == null ? azurerm_network_interface.machine[key].internal_domain_name_suffix : local.domain}"
    })
  }

  image_id         = startswith(var.instance_image, "/") ? var.instance_image : null
  image_references = local.image_id == null ? [split(":", var.instance_image)] : []
  image_plans      = [for plan in compact([var.image_plan]) : split(":", plan)]
}

resource "azurerm_resource_group" "pe" {
  name     = local.resource_group
  location = var.region
  tags     = local.tags
}
