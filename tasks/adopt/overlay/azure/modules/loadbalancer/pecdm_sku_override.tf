# The original's provider asks for the Basic SKU, which Azure no longer creates.
# What exists keeps the SKU that it has, since a change would replace it.

resource "azurerm_public_ip" "pe_compiler_lb_ip" {
  sku = "Standard"

  lifecycle {
    ignore_changes = [sku]
  }
}

resource "azurerm_lb" "pe_compiler_lb" {
  sku = "Standard"

  lifecycle {
    ignore_changes = [sku]
  }
}
