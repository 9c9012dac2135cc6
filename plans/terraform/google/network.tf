locals {
  own_network     = length(var.subnet) == 0
  nat_count       = local.own_network && !local.public ? 1 : 0
  network_project = coalesce(var.subnet_project, local.account)

  # A destroy looks nothing up, but its arguments must still be valid.
  network    = coalesce(one(google_compute_network.pe[*].self_link), one(data.google_compute_subnetwork.existing[*].network), "unused")
  subnetwork = local.own_network ? one(google_compute_subnetwork.pe[*].id) : "projects/${local.network_project}/regions/${var.region}/subnetworks/${var.subnet[0]}"

  # The primary and its database are in one zone, the replica and its in the other.
  zone_count = 2
  zones      = [for i in range(local.zone_count) : element(terraform_data.zones.input, i)]
}

data "google_compute_subnetwork" "existing" {
  count = local.own_network || var.destroy ? 0 : 1

  name    = var.subnet[0]
  project = local.network_project
  region  = var.region
}

data "google_compute_zones" "region" {
  count = var.destroy ? 0 : 1

  region = var.region
  status = "UP"
}

# Chosen once, so that zones that come and go move no machine. An ordinary zone
# ends in one letter. The others, such as us-central1-ai1a, are for accelerators.
resource "terraform_data" "zones" {
  input = sort(var.destroy ? ["unused"] : [for zone in data.google_compute_zones.region[0].names : zone if can(regex("-[a-z]$", zone))])

  lifecycle {
    ignore_changes = [input]
  }
}

resource "google_compute_network" "pe" {
  count = local.own_network ? 1 : 0

  name                    = local.prefix
  description             = local.description
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "pe" {
  count = local.own_network ? 1 : 0

  name          = local.prefix
  description   = local.description
  network       = local.network
  ip_cidr_range = "10.138.0.0/20"
}

resource "google_compute_router" "pe" {
  count = local.nat_count

  name        = local.prefix
  description = local.description
  network     = local.network
}

resource "google_compute_router_nat" "pe" {
  count = local.nat_count

  name                               = local.prefix
  router                             = google_compute_router.pe[0].name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
}
