# The same file in the aws, google and azure modules. The variables whose
# defaults or formats differ by cloud are in variables_cloud.tf.

variable "deployment_id" {
  description = "Tells this deployment's resources from those of any other."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[0-9a-f]{8}$", var.deployment_id))
    error_message = "deployment_id must be 8 lower-case hexadecimal digits."
  }
}

variable "ssh_public_key" {
  description = "The key that the machines accept, as the text of a .pub file."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^(ssh|ecdsa|sk)-\\S+[ \\t]+[A-Za-z0-9+/]+=*([ \\t].*)?$", trimspace(var.ssh_public_key)))
    error_message = "ssh_public_key must be one OpenSSH public key, as in a .pub file."
  }
}

variable "account" {
  description = "The account output of the first apply. Credentials for any other account are refused."
  type        = string
  default     = null
}

variable "destroy" {
  description = "Set for a destroy, which then looks up nothing but the account."
  type        = bool
  default     = false
  nullable    = false
}

variable "architecture" {
  description = "standard, large (adds compilers) or xlarge (adds database nodes as well)."
  type        = string
  default     = "standard"
  nullable    = false

  validation {
    condition     = contains(["standard", "large", "xlarge"], var.architecture)
    error_message = "architecture must be standard, large or xlarge."
  }
}

variable "cluster_profile" {
  description = "How big the machines are: development or production. user is another name for development."
  type        = string
  default     = "development"
  nullable    = false

  validation {
    condition     = contains(["development", "production", "user"], var.cluster_profile)
    error_message = "cluster_profile must be development, production or user."
  }
}

variable "slot_sizes" {
  description = "Machine types in place of the profile's, by slot, as in { \"server[0]\" = \"TYPE\" }."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for slot in keys(var.slot_sizes) : can(regex("^(server|psql|compiler|node)\\[\\d+\\]$", slot))])
    error_message = "slot_sizes must have slots as its keys, such as server[0]."
  }
}

variable "slot_disks" {
  description = "Disks in GB in place of the profile's, by slot."
  type        = map(number)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for slot in keys(var.slot_disks) : can(regex("^(server|psql|compiler|node)\\[\\d+\\]$", slot))])
    error_message = "slot_disks must have slots as its keys, such as server[0]."
  }
}

variable "replica" {
  description = "Whether to add a replica and, on xlarge, its database node."
  type        = bool
  default     = false
  nullable    = false
}

variable "compiler_count" {
  description = "How many compilers large and xlarge have."
  type        = number
  default     = 1
  nullable    = false

  validation {
    condition     = contains(range(101), var.compiler_count)
    error_message = "compiler_count must be a whole number from 0 to 100."
  }
}

variable "node_count" {
  description = "How many agent nodes to add."
  type        = number
  default     = 0
  nullable    = false

  validation {
    condition     = contains(range(101), var.node_count)
    error_message = "node_count must be a whole number from 0 to 100."
  }
}

variable "disable_lb" {
  description = "Whether to leave out the compilers' load balancer."
  type        = bool
  default     = false
  nullable    = false
}

variable "ssh_ip_mode" {
  description = "public gives each machine a public address; private gives it none."
  type        = string
  default     = "public"
  nullable    = false

  validation {
    condition     = contains(["public", "private"], var.ssh_ip_mode)
    error_message = "ssh_ip_mode must be public or private."
  }
}

variable "firewall_allow" {
  description = "The only IPv4 ranges, besides the machines themselves, that may reach SSH and PE's ports."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for cidr in var.firewall_allow : can(cidrnetmask(cidr))])
    error_message = "firewall_allow must list IPv4 ranges, such as 203.0.113.7/32."
  }
}

variable "domain_name" {
  description = "Makes each new machine's certname <machine name>.<domain_name>. No DNS record is made."
  type        = string
  default     = null

  validation {
    condition     = var.domain_name == null || can(regex("^(?i)([a-z0-9]([a-z0-9-]*[a-z0-9])?\\.)*[a-z0-9]([a-z0-9-]*[a-z0-9])?$", var.domain_name))
    error_message = "domain_name must be a DNS name, such as pe.example.com."
  }
}

variable "tags" {
  description = "Tags, or on Google Cloud labels, for every resource that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "edition" {
  description = "enterprise, or open for open-source Puppet, which has fewer ports."
  type        = string
  default     = "enterprise"
  nullable    = false

  validation {
    condition     = contains(["enterprise", "open"], var.edition)
    error_message = "edition must be enterprise or open."
  }
}
