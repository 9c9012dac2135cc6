# The original's provider asks for the Basic SKU, which Azure no longer creates.
# What exists keeps the SKU that it has, since a change would replace it.

resource "azurerm_public_ip" "server_public_ip" {
  sku = "Standard"

  lifecycle {
    ignore_changes = [sku]
  }
}

resource "azurerm_public_ip" "psql_public_ip" {
  sku = "Standard"

  lifecycle {
    ignore_changes = [sku]
  }
}

resource "azurerm_public_ip" "compiler_public_ip" {
  sku = "Standard"

  lifecycle {
    ignore_changes = [sku]
  }
}

resource "azurerm_public_ip" "node_public_ip" {
  sku = "Standard"

  lifecycle {
    ignore_changes = [sku]
  }
}
