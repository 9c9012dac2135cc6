# The same file in the aws, google and azure modules: what PE needs of any cloud.

locals {
  prefix = "pe-${var.deployment_id}"

  server_count = var.replica ? 2 : 1
  counts = {
    server   = local.server_count
    psql     = var.architecture == "xlarge" ? local.server_count : 0
    compiler = var.architecture == "standard" ? 0 : var.compiler_count
    node     = var.node_count
  }

  names = {
    for kind, total in local.counts : kind => [for slot in range(total) : "pe-${kind}-${slot}-${var.deployment_id}"]
  }

  # kind and slot are a machine's resource name and index.
  machines = flatten([
    for kind in ["server", "psql", "compiler", "node"] : [
      for slot, name in local.names[kind] : {
        kind  = kind
        slot  = slot
        key   = "${kind}-${slot}"
        name  = name
        role  = kind == "server" ? (slot == 0 ? "primary" : "replica") : { psql = "database", compiler = "compiler", node = "agent" }[kind]
        index = kind == "server" ? 0 : slot
      }
    ]
  ])

  profile = local.profiles[var.cluster_profile == "production" ? "production" : "development"]
  defaults = {
    server   = var.architecture == "standard" ? local.profile.standard_server : local.profile.server
    psql     = local.profile.psql
    compiler = local.profile.compiler
    node     = local.profile.node
  }

  # Each machine's type and disk, by resource name and index.
  sizes = {
    for kind, total in local.counts : kind => [
      for slot in range(total) : {
        type = lookup(var.slot_sizes, "${kind}[${slot}]", local.defaults[kind].type)
        disk = lookup(var.slot_disks, "${kind}[${slot}]", local.defaults[kind].disk)
      }
    ]
  }

  public   = var.ssh_ip_mode == "public"
  balanced = local.counts.compiler > 0 && !var.disable_lb

  # Without a load balancer, agents go to the first compiler, else to the primary.
  pool_node = local.counts.compiler > 0 ? local.counts.server + local.counts.psql : 0

  # SSH, the console, its APIs, PuppetDB, Puppet Server, the broker, the
  # orchestrator and Code Manager. PostgreSQL is for the machines alone.
  # Open-source Puppet has only PuppetDB and Puppet Server.
  open_ports = var.edition == "open" ? ["22", "8081", "8140"] : ["22", "443", "4433", "8081", "8140", "8142-8143", "8170"]
  pool_ports = var.edition == "open" ? ["8140"] : ["8140", "8142"]

  # The clouds refuse or rewrite a range that has host bits set.
  allowed = sort(distinct([for cidr in var.firewall_allow : cidrsubnet(cidr, 0, 0)]))

  domain = var.domain_name == null ? null : lower(var.domain_name)

  # Without its comment, so that editing that changes no machine.
  public_key = join(" ", regex("^(\\S+)\\s+(\\S+)", trimspace(var.ssh_public_key)))
}
