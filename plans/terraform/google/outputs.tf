locals {
  instances = concat(google_compute_instance.server, google_compute_instance.psql, google_compute_instance.compiler, google_compute_instance.node)

  nodes = [
    for i, instance in local.instances : {
      role            = local.machines[i].role
      index           = local.machines[i].index
      port            = 22
      user            = var.ssh_user
      name            = instance.metadata["internalDNS"]
      id              = instance.instance_id
      address         = local.public ? one(compact(instance.network_interface[0].access_config[*].nat_ip)) : instance.network_interface[0].network_ip
      private_address = instance.network_interface[0].network_ip
      state           = contains(["TERMINATED", "SUSPENDED"], instance.current_status) ? "stopped" : lower(instance.current_status)
      start_command   = "gcloud compute instances ${instance.current_status == "SUSPENDED" ? "resume" : "start"} ${instance.name} --zone ${instance.zone} --project ${local.account}"
    }
  ]
}

output "nodes" {
  description = "Every machine as it was when the plan was made."
  value       = local.nodes
}

output "pool" {
  description = "Where agents get their catalogs: the load balancer, else the first compiler, else the primary."
  value       = local.balanced ? one(google_compute_forwarding_rule.pool[*].service_name) : local.nodes[local.pool_node].name
}

output "console_url" {
  description = "The console on the primary; null while that has no address."
  value       = local.nodes[0].address == null ? null : "https://${local.nodes[0].address}"
}
