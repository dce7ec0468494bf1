variable "project" {
  description = "The project that Drover runs in."
  type        = string
}

variable "region" {
  description = "Where the functions, timers and database are. It needs Cloud Tasks, and cannot change later. Groups can be anywhere."
  type        = string
  default     = "us-central1"
}

variable "source_archive" {
  description = "The path of the zip that `npm run build && npm run archive` writes."
  type        = string
}

variable "managed_projects" {
  description = "The ids of the projects whose groups Drover may manage. The default is `project` alone."
  type        = list(string)
  default     = null

  validation {
    condition = var.managed_projects == null ? true : length(var.managed_projects) > 0 && alltrue([
      for id in var.managed_projects : can(regex("^([a-z0-9.-]+:)?[a-z][a-z0-9-]{4,28}[a-z0-9]$", id))
    ])
    error_message = "Give one project id or more, such as [\"shop-prod\"]: not names, numbers or wildcards."
  }
}

variable "vm_service_accounts" {
  description = "The service accounts that managed groups' templates name. Drover may create VMs that run as these only."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for email in var.vm_service_accounts : can(regex("^[^:@/ ]+@[^@/ ]+\\.gserviceaccount\\.com$", email))])
    error_message = "Give bare addresses, such as web-vms@shop-prod.iam.gserviceaccount.com."
  }
}

variable "publishers" {
  description = "Who may send commands, by topic. Each may also read the database, where the receipts are."
  type        = map(list(string))
  default     = {}

  validation {
    condition     = length(setsubtract(keys(var.publishers), ["groups", "instances", "rollouts", "schedules"])) == 0
    error_message = "The keys are groups, instances, rollouts and schedules."
  }

  validation {
    condition     = alltrue([for member in flatten(values(var.publishers)) : can(regex("^(user|group|serviceAccount|principal|principalSet):", member))])
    error_message = "Each publisher begins with user:, group:, serviceAccount:, principal: or principalSet:. No topic can be public."
  }
}

# The type is `any`, since an object type would drop a misspelt max_override in silence, and so allow more.
variable "teams" {
  description = "By name: {publishers, groups, commands, allow, max_override}. Each gets a topic that takes only what its rule allows."
  type        = any
  default     = {}
  nullable    = false

  validation {
    condition     = try(alltrue([for name in keys(var.teams) : can(regex("^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$", name))]), false)
    error_message = "Give a map by name. A name has up to 40 small letters, digits and hyphens."
  }

  validation {
    condition     = try(alltrue([for team in var.teams : length(setsubtract(keys(team), ["publishers", "groups", "commands", "allow", "max_override"])) == 0]), false)
    error_message = "A team's fields are publishers, groups, commands, allow and max_override."
  }

  validation {
    condition = try(alltrue(flatten([for team in var.teams : [
      for member in concat(team.publishers) : can(regex("^(user|group|serviceAccount|principal|principalSet):", member))
    ]])), false)
    error_message = "Each team needs a list of publishers, which begin with user:, group:, serviceAccount:, principal: or principalSet:."
  }

  validation {
    condition = try(alltrue(flatten([for team in var.teams : [
      for pattern in concat(team.groups) : can(regex("^[-a-z0-9.:*]{1,127}/[-a-z0-9*]{1,63}/[-a-z0-9*]{1,63}$", pattern))
    ]])), false)
    error_message = "Each team needs a list of groups as project/location/name, where * stands for any text, such as [\"shop-dev/*/*\"]."
  }

  validation {
    condition = try(alltrue([for team in var.teams : length(setsubtract(team.commands, [
      "group.apply", "group.delete", "group.pause", "group.resume",
      "instance.put", "instance.edit", "instance.remove", "instance.restart", "instance.replace",
      "rollout.start", "rollout.promote", "rollout.pause", "rollout.resume", "rollout.abort", "rollout.retry", "rollout.undo", "rollout.restart",
      "schedule.override", "schedule.clear",
      "pipeline.apply", "pipeline.delete",
      "release.start", "release.promote", "release.pause", "release.resume", "release.abort", "release.undo",
    ])) == 0]), false)
    error_message = "Each team needs a list of commands by their types, such as [\"schedule.override\"]. docs/access.md lists them."
  }

  validation {
    condition     = try(alltrue([for team in var.teams : try(team.allow, null) == null ? true : length(setsubtract(team.allow, ["allowDestroy", "ignoreFreeze", "full", "toRevision"])) == 0]), false)
    error_message = "A team's allow is a list of allowDestroy, ignoreFreeze, full and toRevision."
  }

  validation {
    condition     = try(alltrue([for team in var.teams : try(team.max_override, null) == null ? true : can(regex("^([1-9][0-9]{0,5}[dhms])+$", team.max_override))]), false)
    error_message = "A team's max_override is a duration with its unit, such as \"12h\"."
  }
}

variable "journal_days" {
  description = "How long a journal entry is kept. A change holds for the entries that are written after it."
  type        = number
  default     = 400

  validation {
    condition     = var.journal_days >= 1 && var.journal_days <= 36500 && floor(var.journal_days) == var.journal_days
    error_message = "Give a whole number of days from 1 to 36500."
  }
}

variable "viewers" {
  description = "Who else may read the database, for `drover get` and `drover dashboard`."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for member in var.viewers : can(regex("^(user|group|serviceAccount|domain|principal|principalSet):", member))])
    error_message = "Each viewer begins with user:, group:, serviceAccount:, domain:, principal: or principalSet:. The database cannot be public."
  }
}

variable "operators" {
  description = "Who may run every check of `drover doctor`. Each may also read the database."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for member in var.operators : can(regex("^(user|group|serviceAccount|principal|principalSet):", member))])
    error_message = "Each operator begins with user:, group:, serviceAccount:, principal: or principalSet:."
  }
}

variable "webhook_hosts" {
  description = "The hosts that checks and hooks may call. `*.example.com` covers its subdomains."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for host in var.webhook_hosts : can(regex("^(\\*\\.)?[a-z0-9]([a-z0-9.-]*[a-z0-9])?$", lower(host)))])
    error_message = "Give host names with no scheme, port or path, such as checks.example.com or *.example.com."
  }
}

variable "notifications" {
  description = "Where events go. `secret` is the name of a Secret Manager secret in `project` that holds the URL, or PagerDuty's key."
  type = list(object({
    format       = string
    secret       = string
    min_severity = optional(string, "info")
  }))
  default = []

  validation {
    condition     = alltrue([for target in var.notifications : contains(["slack", "googleChat", "webhook", "pagerduty"], target.format)])
    error_message = "The format is slack, googleChat, webhook or pagerduty."
  }

  validation {
    condition     = alltrue([for target in var.notifications : can(regex("^[A-Za-z0-9_-]+$", target.secret))])
    error_message = "The secret is a secret's bare name, such as drover-slack. The URL goes inside that secret."
  }

  validation {
    condition     = length(distinct(var.notifications[*].secret)) == length(var.notifications)
    error_message = "Name each secret once."
  }

  validation {
    condition     = alltrue([for target in var.notifications : contains(["info", "warning", "error"], target.min_severity)])
    error_message = "The min_severity is info, warning or error."
  }
}

variable "connection_secrets" {
  description = "The existing secrets that `writeConnectionSecretTo` may name, as projects/P/secrets/NAME."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for secret in var.connection_secrets : can(regex("^projects/[^/]+/secrets/[^/]+$", secret))])
    error_message = "Give full names, such as projects/shop-prod/secrets/db-addresses."
  }
}

variable "audit_source" {
  description = "How audit entries arrive from `project`: `eventarc` or `sink`. Other projects always use a log sink."
  type        = string
  default     = "eventarc"

  validation {
    condition     = contains(["eventarc", "sink"], var.audit_source)
    error_message = "The audit source is eventarc or sink."
  }
}

variable "alert_channels" {
  description = "Monitoring notification channels for the alerts, as projects/P/notificationChannels/ID."
  type        = list(string)
  default     = []
}

variable "calls_per_minute" {
  description = "The Compute API calls that Drover plans for in each project and region."
  type        = number
  default     = 1500

  validation {
    condition     = var.calls_per_minute >= 1 && floor(var.calls_per_minute) == var.calls_per_minute
    error_message = "Give a whole number above zero."
  }
}

variable "max_instances" {
  description = "The most instances of each function. Cloud Run refuses more than the region's quota, which can be 10 in a new project."
  type        = number
  default     = 10

  validation {
    condition     = var.max_instances >= 1 && floor(var.max_instances) == var.max_instances
    error_message = "Give a whole number above zero."
  }
}
