variable "ssh_user" {
  description = "The account that is made for the key."
  type        = string
  default     = "pecdm"
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z_][A-Za-z0-9_.-]{0,31}$", var.ssh_user))
    error_message = "ssh_user must be a login name: up to 32 letters, digits, dots, dashes and underscores."
  }
}

variable "project" {
  description = "The resource group's name, before the deployment's id."
  type        = string
  default     = "pecdm"
  nullable    = false

  validation {
    condition     = can(regex("^[\\w.()-]{1,81}$", var.project))
    error_message = "project must be up to 81 letters, digits, dots, dashes, underscores and parentheses."
  }
}

variable "region" {
  description = "Where everything is made."
  type        = string
  default     = "westus2"
  nullable    = false
}

variable "instance_image" {
  description = "PUBLISHER:OFFER:SKU:VERSION, or an image's id."
  type        = string
  default     = "almalinux:almalinux-x86_64:8-gen2:latest"
  nullable    = false

  validation {
    condition     = can(regex("^(/.+|[^:/]+(:[^:]+){3})$", var.instance_image))
    error_message = "instance_image must be PUBLISHER:OFFER:SKU:VERSION, or an id that starts with a slash."
  }
}

variable "image_plan" {
  description = "NAME:PRODUCT:PUBLISHER, for a marketplace image that needs a plan."
  type        = string
  default     = null

  validation {
    condition     = var.image_plan == null || can(regex("^([^:]+(:[^:]+){2})?$", var.image_plan))
    error_message = "image_plan must be NAME:PRODUCT:PUBLISHER."
  }
}

variable "lb_ip_mode" {
  description = "Whether the load balancer's address is private or public."
  type        = string
  default     = "private"
  nullable    = false

  validation {
    condition     = contains(["public", "private"], var.lb_ip_mode)
    error_message = "lb_ip_mode must be public or private."
  }
}

variable "subnet" {
  description = "The id of one existing subnet in the region. With none, a network is made."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(var.subnet) <= 1 && alltrue([for id in var.subnet : can(regex("^/subscriptions/.+/virtualNetworks/[^/]+/subnets/[^/]+$", id))])
    error_message = "subnet takes one id on Azure: /subscriptions/.../virtualNetworks/NETWORK/subnets/SUBNET."
  }
}

# tflint-ignore: terraform_unused_declarations # It is declared only to be checked.
variable "subnet_project" {
  description = "For Google Cloud only."
  type        = string
  default     = null

  validation {
    condition     = var.subnet_project == null
    error_message = "subnet_project is for Google Cloud only."
  }
}

# tflint-ignore: terraform_unused_declarations # It is declared only to be checked.
variable "labels" {
  description = "For Google Cloud only."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(var.labels) == 0
    error_message = "labels is for Google Cloud only; use tags."
  }
}

# tflint-ignore: terraform_unused_declarations # It is declared only to be checked.
variable "metadata" {
  description = "For Google Cloud only."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(var.metadata) == 0
    error_message = "metadata is for Google Cloud only."
  }
}
