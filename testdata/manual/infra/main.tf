variable "size" {
  default = "small"
}

resource "terraform_data" "example" {
  input = var.size
}

output "size" {
  value = terraform_data.example.output
}
