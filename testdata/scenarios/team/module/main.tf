# The least that provision takes for a module. It needs no provider.
resource "terraform_data" "server" {
  count = 1
}

resource "terraform_data" "psql" {
  count = 0
}

resource "terraform_data" "firewall" {
  input = var.firewall_allow
}

output "nodes" {
  value = [{
    name  = "primary.test", role = "primary", index = 0, id = terraform_data.server[0].id, address = "127.0.0.1", user = "nobody"
    state = "running"
  }]
}
