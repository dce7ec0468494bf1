# What `http` hooks and checks may reach. With the defaults, the functions are on no network and can call no VM.

variable "vpc_egress" {
  description = "The network through which the functions call VMs, with a subnet in `region`. Only private ranges go that way."
  type = object({
    network    = string
    subnetwork = optional(string)
    tags       = optional(list(string))
  })
  default = null

  validation {
    condition     = var.vpc_egress == null || can(regex("^((https://.+/)?projects/[^/]+/global/networks/)?[a-z][-a-z0-9]*$", var.vpc_egress.network))
    error_message = "The network is a name in `project`, or projects/P/global/networks/NAME."
  }
}

variable "vm_ports" {
  description = "The ports that `http` hooks and checks may call on a group's own VMs."
  type        = list(number)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for port in var.vm_ports : port >= 1 && port <= 65535 && floor(port) == port])
    error_message = "Give port numbers from 1 to 65535, such as [8008]."
  }
}

variable "hook_secrets" {
  description = "The existing secrets that `authSecret` may name. Each holds a whole Authorization header."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for secret in var.hook_secrets : can(regex("^(projects/[^/, ]+/secrets/)?[A-Za-z0-9_-]+$", secret))])
    error_message = "Give a secret's name in `project`, or projects/P/secrets/NAME. The header goes inside that secret."
  }

  validation {
    condition     = length(distinct([for secret in var.hook_secrets : basename(secret)])) == length(var.hook_secrets)
    error_message = "No two secrets may have the same name, since a manifest may leave the project out."
  }
}

locals {
  vpc_network = var.vpc_egress == null ? "" : try(
    regex("projects/[^/]+/global/networks/[^/]+$", var.vpc_egress.network),
    "projects/${var.project}/global/networks/${var.vpc_egress.network}",
  )

  hook_secrets = [for secret in var.hook_secrets : strcontains(secret, "/") ? secret : "projects/${var.project}/secrets/${secret}"]
}

resource "google_secret_manager_secret_iam_member" "hooks" {
  for_each = toset(local.hook_secrets)

  project   = split("/", each.key)[1]
  secret_id = basename(each.key)
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.functions.member
}
