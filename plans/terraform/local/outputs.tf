locals {
  ids = {
    server   = terraform_data.server[*].id
    psql     = terraform_data.psql[*].id
    compiler = terraform_data.compiler[*].id
    node     = terraform_data.node[*].id
  }

  consoles = {
    for alias in keys(local.machines) :
    alias => try("https://${local.running[alias].address}:${local.running[alias].console_port}", null)
  }

  mirror = "http://mirror.${local.domain}:8880"
}

output "nodes" {
  description = "Every machine as it was when the plan was made. Only a running one has an address and a port."
  value = [
    for machine in local.ordered : {
      name    = local.names[machine.alias]
      role    = machine.role
      index   = machine.index
      id      = try(local.ids[machine.kind][machine.slot], null)
      address = try(local.running[machine.alias].address, null)
      port    = try(local.running[machine.alias].ssh_port, null)
      user    = var.ssh_user
      state   = local.states[machine.alias]

      console_url = machine.kind == "server" ? local.consoles[machine.alias] : null
    }
  ]
}

output "pool" {
  description = "Where agents get their catalogs. There is no load balancer: the first compiler, else the primary."
  value       = try(local.names["compiler-0"], local.names["primary"])
}

output "console_url" {
  description = "The primary's port 443, forwarded to loopback; null unless the primary is running."
  value       = local.consoles["primary"]
}

output "mirror" {
  description = "Where nodes download the stand-in for PE. The fingerprint is null until the first node exists."
  value = {
    url         = "${local.mirror}/released"
    key_url     = "${local.mirror}/signing-key.asc"
    fingerprint = local.seen.fingerprint == "" ? null : local.seen.fingerprint
  }
}
