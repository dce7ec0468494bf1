# Removing Drover leaves its database behind. The next deployment takes it up again, records and all.

variable "database_exists" {
  description = "Whether the project already has Drover's database. The deploy command finds out."
  type        = bool
  default     = false
}

import {
  for_each = toset(var.database_exists ? ["drover"] : [])

  to = module.drover.google_firestore_database.this
  id = "projects/${var.project}/databases/${each.value}"
}
