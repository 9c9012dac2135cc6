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
  description = "The project's id. By default, the one that the provider finds in its environment."
  type        = string
  default     = null
}

variable "region" {
  description = "Where everything is made."
  type        = string
  default     = "us-west1"
  nullable    = false
}

variable "instance_image" {
  description = "PROJECT/FAMILY or PROJECT/IMAGE."
  type        = string
  default     = "almalinux-cloud/almalinux-8"
  nullable    = false

  validation {
    condition     = can(regex("^[^/]+/.+$", var.instance_image))
    error_message = "instance_image must be PROJECT/FAMILY or PROJECT/IMAGE."
  }
}

# tflint-ignore: terraform_unused_declarations # It is declared only to be checked.
variable "image_plan" {
  description = "For Azure only."
  type        = string
  default     = null

  validation {
    condition     = var.image_plan == null
    error_message = "image_plan is for Azure only."
  }
}

# tflint-ignore: terraform_unused_declarations # It is declared only to be checked.
variable "lb_ip_mode" {
  description = "The load balancer's address is always private."
  type        = string
  default     = "private"
  nullable    = false

  validation {
    condition     = var.lb_ip_mode == "private"
    error_message = "lb_ip_mode must be private on Google Cloud, where a public load balancer has no DNS name."
  }
}

variable "subnet" {
  description = "The name of one existing subnet in the region. With none, a network is made."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(var.subnet) <= 1
    error_message = "subnet takes one name on Google Cloud."
  }
}

variable "subnet_project" {
  description = "The project that holds subnet, for a shared VPC."
  type        = string
  default     = null
}

variable "labels" {
  description = "More labels. They win over tags."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "metadata" {
  description = "More metadata for every machine."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "stopped" {
  description = "Whether the machines are switched off. pecdm sets it only while it stops them."
  type        = bool
  default     = false
  nullable    = false
}
