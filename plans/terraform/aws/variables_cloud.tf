variable "ssh_user" {
  description = "The login name that the image gives the key to."
  type        = string
  default     = "ec2-user"
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z_][A-Za-z0-9_.-]{0,31}$", var.ssh_user))
    error_message = "ssh_user must be a login name: up to 32 letters, digits, dots, dashes and underscores."
  }
}

variable "project" {
  description = "The value of the project tag."
  type        = string
  default     = "pecdm"
  nullable    = false
}

variable "region" {
  description = "Where everything is made."
  type        = string
  default     = "us-west-2"
  nullable    = false
}

variable "instance_image" {
  description = "OWNER/NAME-PATTERN[/PRODUCT-CODE]. A new machine gets the newest x86_64 match."
  type        = string
  default     = "764336703387/AlmaLinux OS 8*"
  nullable    = false

  validation {
    condition     = can(regex("^[^/]+/.+$", var.instance_image))
    error_message = "instance_image must be OWNER/NAME-PATTERN or OWNER/NAME-PATTERN/PRODUCT-CODE."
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
  description = "The ids of existing subnets in one VPC. With none, a network is made."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for id in var.subnet : can(regex("^subnet-[0-9a-f]+$", id))])
    error_message = "subnet must list subnet ids, such as subnet-0123456789abcdef0."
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

variable "find_orphans" {
  description = "Set for a plan that only lists what carries this deployment's tag."
  type        = bool
  default     = false
  nullable    = false
}

variable "stopped" {
  description = "Whether the machines are switched off. pecdm sets it only while it stops them."
  type        = bool
  default     = false
  nullable    = false
}
