# The four resources differ only in their kind.
#
# A certname must outlive a change of domain_name, so ignore_changes holds it.
# Google Cloud encrypts every disk.

resource "google_compute_instance" "server" {
  count = local.counts.server

  name                      = local.names.server[count.index]
  zone                      = element(local.zones, count.index)
  machine_type              = local.sizes.server[count.index].type
  desired_status            = var.stopped ? "TERMINATED" : "RUNNING"
  allow_stopping_for_update = true
  tags                      = [local.prefix]
  labels                    = local.labels
  metadata                  = local.metadata["server-${count.index}"]

  boot_disk {
    initialize_params {
      image  = var.instance_image
      size   = local.sizes.server[count.index].disk
      type   = "pd-ssd"
      labels = local.labels
    }
  }

  network_interface {
    subnetwork = local.subnetwork

    dynamic "access_config" {
      for_each = local.public ? [1] : []
      content {}
    }
  }

  lifecycle {
    ignore_changes       = [boot_disk[0].initialize_params[0].image, boot_disk[0].initialize_params[0].labels, metadata["internalDNS"]]
    replace_triggered_by = [terraform_data.launch]
  }

  depends_on = [google_compute_router_nat.pe]
}

resource "google_compute_instance" "psql" {
  count = local.counts.psql

  name                      = local.names.psql[count.index]
  zone                      = element(local.zones, count.index)
  machine_type              = local.sizes.psql[count.index].type
  desired_status            = var.stopped ? "TERMINATED" : "RUNNING"
  allow_stopping_for_update = true
  tags                      = [local.prefix]
  labels                    = local.labels
  metadata                  = local.metadata["psql-${count.index}"]

  boot_disk {
    initialize_params {
      image  = var.instance_image
      size   = local.sizes.psql[count.index].disk
      type   = "pd-ssd"
      labels = local.labels
    }
  }

  network_interface {
    subnetwork = local.subnetwork

    dynamic "access_config" {
      for_each = local.public ? [1] : []
      content {}
    }
  }

  lifecycle {
    ignore_changes       = [boot_disk[0].initialize_params[0].image, boot_disk[0].initialize_params[0].labels, metadata["internalDNS"]]
    replace_triggered_by = [terraform_data.launch]
  }

  depends_on = [google_compute_router_nat.pe]
}

resource "google_compute_instance" "compiler" {
  count = local.counts.compiler

  name                      = local.names.compiler[count.index]
  zone                      = element(local.zones, count.index)
  machine_type              = local.sizes.compiler[count.index].type
  desired_status            = var.stopped ? "TERMINATED" : "RUNNING"
  allow_stopping_for_update = true
  tags                      = [local.prefix]
  labels                    = local.labels
  metadata                  = local.metadata["compiler-${count.index}"]

  boot_disk {
    initialize_params {
      image  = var.instance_image
      size   = local.sizes.compiler[count.index].disk
      type   = "pd-ssd"
      labels = local.labels
    }
  }

  network_interface {
    subnetwork = local.subnetwork

    dynamic "access_config" {
      for_each = local.public ? [1] : []
      content {}
    }
  }

  lifecycle {
    ignore_changes       = [boot_disk[0].initialize_params[0].image, boot_disk[0].initialize_params[0].labels, metadata["internalDNS"]]
    replace_triggered_by = [terraform_data.launch]
  }

  depends_on = [google_compute_router_nat.pe]
}

resource "google_compute_instance" "node" {
  count = local.counts.node

  name                      = local.names.node[count.index]
  zone                      = element(local.zones, count.index)
  machine_type              = local.sizes.node[count.index].type
  desired_status            = var.stopped ? "TERMINATED" : "RUNNING"
  allow_stopping_for_update = true
  tags                      = [local.prefix]
  labels                    = local.labels
  metadata                  = local.metadata["node-${count.index}"]

  boot_disk {
    initialize_params {
      image  = var.instance_image
      size   = local.sizes.node[count.index].disk
      type   = "pd-ssd"
      labels = local.labels
    }
  }

  network_interface {
    subnetwork = local.subnetwork

    dynamic "access_config" {
      for_each = local.public ? [1] : []
      content {}
    }
  }

  lifecycle {
    ignore_changes       = [boot_disk[0].initialize_params[0].image, boot_disk[0].initialize_params[0].labels, metadata["internalDNS"]]
    replace_triggered_by = [terraform_data.launch]
  }

  depends_on = [google_compute_router_nat.pe]
}
