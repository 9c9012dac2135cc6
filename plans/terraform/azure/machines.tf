# The four resources differ only in their kind, and in the compilers' place in the pool.
#
# A certname must outlive a change of domain_name, so ignore_changes holds it
# and the host name that it is made of.
# Azure encrypts every managed disk, and keeps the version "latest" as written,
# so a newly published image changes nothing.

resource "azurerm_linux_virtual_machine" "server" {
  count = local.counts.server

  name                            = local.names.server[count.index]
  computer_name                   = local.host_names["server-${count.index}"]
  resource_group_name             = azurerm_resource_group.pe.name
  location                        = azurerm_resource_group.pe.location
  size                            = local.sizes.server[count.index].type
  admin_username                  = var.ssh_user
  disable_password_authentication = true
  network_interface_ids           = [azurerm_network_interface.machine["server-${count.index}"].id]
  source_image_id                 = local.image_id
  tags                            = local.machine_tags["server-${count.index}"]

  admin_ssh_key {
    username   = var.ssh_user
    public_key = local.public_key
  }

  os_disk {
    name                 = local.names.server[count.index]
    caching              = "ReadWrite"
    storage_account_type = "Premium_LRS"
    disk_size_gb         = local.sizes.server[count.index].disk
  }

  dynamic "source_image_reference" {
    for_each = local.image_references
    iterator = image
    content {
      publisher = image.value[0]
      offer     = image.value[1]
      sku       = image.value[2]
      version   = image.value[3]
    }
  }

  dynamic "plan" {
    for_each = local.image_plans
    content {
      name      = plan.value[0]
      product   = plan.value[1]
      publisher = plan.value[2]
    }
  }

  lifecycle {
    ignore_changes       = [computer_name, tags["internalDNS"]]
    replace_triggered_by = [terraform_data.subnet]
  }

  depends_on = [azurerm_network_interface_security_group_association.machine, azurerm_subnet_nat_gateway_association.pe]
}

resource "azurerm_linux_virtual_machine" "psql" {
  count = local.counts.psql

  name                            = local.names.psql[count.index]
  computer_name                   = local.host_names["psql-${count.index}"]
  resource_group_name             = azurerm_resource_group.pe.name
  location                        = azurerm_resource_group.pe.location
  size                            = local.sizes.psql[count.index].type
  admin_username                  = var.ssh_user
  disable_password_authentication = true
  network_interface_ids           = [azurerm_network_interface.machine["psql-${count.index}"].id]
  source_image_id                 = local.image_id
  tags                            = local.machine_tags["psql-${count.index}"]

  admin_ssh_key {
    username   = var.ssh_user
    public_key = local.public_key
  }

  os_disk {
    name                 = local.names.psql[count.index]
    caching              = "ReadWrite"
    storage_account_type = "Premium_LRS"
    disk_size_gb         = local.sizes.psql[count.index].disk
  }

  dynamic "source_image_reference" {
    for_each = local.image_references
    iterator = image
    content {
      publisher = image.value[0]
      offer     = image.value[1]
      sku       = image.value[2]
      version   = image.value[3]
    }
  }

  dynamic "plan" {
    for_each = local.image_plans
    content {
      name      = plan.value[0]
      product   = plan.value[1]
      publisher = plan.value[2]
    }
  }

  lifecycle {
    ignore_changes       = [computer_name, tags["internalDNS"]]
    replace_triggered_by = [terraform_data.subnet]
  }

  depends_on = [azurerm_network_interface_security_group_association.machine, azurerm_subnet_nat_gateway_association.pe]
}

resource "azurerm_linux_virtual_machine" "compiler" {
  count = local.counts.compiler

  name                            = local.names.compiler[count.index]
  computer_name                   = local.host_names["compiler-${count.index}"]
  resource_group_name             = azurerm_resource_group.pe.name
  location                        = azurerm_resource_group.pe.location
  size                            = local.sizes.compiler[count.index].type
  admin_username                  = var.ssh_user
  disable_password_authentication = true
  network_interface_ids           = [azurerm_network_interface.machine["compiler-${count.index}"].id]
  source_image_id                 = local.image_id
  tags                            = local.machine_tags["compiler-${count.index}"]

  admin_ssh_key {
    username   = var.ssh_user
    public_key = local.public_key
  }

  os_disk {
    name                 = local.names.compiler[count.index]
    caching              = "ReadWrite"
    storage_account_type = "Premium_LRS"
    disk_size_gb         = local.sizes.compiler[count.index].disk
  }

  dynamic "source_image_reference" {
    for_each = local.image_references
    iterator = image
    content {
      publisher = image.value[0]
      offer     = image.value[1]
      sku       = image.value[2]
      version   = image.value[3]
    }
  }

  dynamic "plan" {
    for_each = local.image_plans
    content {
      name      = plan.value[0]
      product   = plan.value[1]
      publisher = plan.value[2]
    }
  }

  lifecycle {
    ignore_changes       = [computer_name, tags["internalDNS"]]
    replace_triggered_by = [terraform_data.subnet]
  }

  # Azure refuses to take an interface out of a pool while its machine is being
  # deleted, so the machine has to be gone first.
  depends_on = [
    azurerm_network_interface_backend_address_pool_association.compiler,
    azurerm_network_interface_security_group_association.machine,
    azurerm_subnet_nat_gateway_association.pe,
  ]
}

resource "azurerm_linux_virtual_machine" "node" {
  count = local.counts.node

  name                            = local.names.node[count.index]
  computer_name                   = local.host_names["node-${count.index}"]
  resource_group_name             = azurerm_resource_group.pe.name
  location                        = azurerm_resource_group.pe.location
  size                            = local.sizes.node[count.index].type
  admin_username                  = var.ssh_user
  disable_password_authentication = true
  network_interface_ids           = [azurerm_network_interface.machine["node-${count.index}"].id]
  source_image_id                 = local.image_id
  tags                            = local.machine_tags["node-${count.index}"]

  admin_ssh_key {
    username   = var.ssh_user
    public_key = local.public_key
  }

  os_disk {
    name                 = local.names.node[count.index]
    caching              = "ReadWrite"
    storage_account_type = "Premium_LRS"
    disk_size_gb         = local.sizes.node[count.index].disk
  }

  dynamic "source_image_reference" {
    for_each = local.image_references
    iterator = image
    content {
      publisher = image.value[0]
      offer     = image.value[1]
      sku       = image.value[2]
      version   = image.value[3]
    }
  }

  dynamic "plan" {
    for_each = local.image_plans
    content {
      name      = plan.value[0]
      product   = plan.value[1]
      publisher = plan.value[2]
    }
  }

  lifecycle {
    ignore_changes       = [computer_name, tags["internalDNS"]]
    replace_triggered_by = [terraform_data.subnet]
  }

  depends_on = [azurerm_network_interface_security_group_association.machine, azurerm_subnet_nat_gateway_association.pe]
}
