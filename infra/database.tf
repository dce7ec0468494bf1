resource "google_firestore_database" "this" {
  project                           = var.project
  name                              = "drover"
  location_id                       = var.region
  type                              = "FIRESTORE_NATIVE"
  delete_protection_state           = "DELETE_PROTECTION_ENABLED"
  point_in_time_recovery_enablement = "POINT_IN_TIME_RECOVERY_ENABLED"

  # Removing Drover keeps its records.
  deletion_policy = "ABANDON"

  # A new region would otherwise plan a new database under a name that is taken. This stops the plan instead.
  lifecycle {
    ignore_changes = [location_id]

    postcondition {
      condition     = self.location_id == var.region
      error_message = "Drover's database is in ${self.location_id} and cannot move to ${var.region}. Set region back to \"${self.location_id}\", or see \"Changing region\" in docs/deploying.md."
    }
  }

  depends_on = [google_cloud_tasks_queue.timers]
}

# Counts the groups that are due in one project and region.
resource "google_firestore_index" "due_by_quota" {
  project    = var.project
  database   = google_firestore_database.this.name
  collection = "groups"

  fields {
    field_path = "quota"
    order      = "ASCENDING"
  }

  fields {
    field_path = "dueAt"
    order      = "ASCENDING"
  }
}

# `drover log`, by group or pipeline, by sender, and by both; and `drover savings`.
resource "google_firestore_index" "journal" {
  for_each = { subject = ["subject"], by = ["by"], both = ["subject", "by"], kind = ["subject", "kind"] }

  project    = var.project
  database   = google_firestore_database.this.name
  collection = "journal"

  dynamic "fields" {
    for_each = each.value

    content {
      field_path = fields.value
      order      = "ASCENDING"
    }
  }

  fields {
    field_path = "at"
    order      = "DESCENDING"
  }
}

# Large values that no query reads.
resource "google_firestore_field" "unindexed" {
  for_each = toset([
    "groups.record", "groups.parts", "groups.labels", "groups.row", "pipelines.record", "parts.data", "receipts.receipt",
    "journal.entry", "journal.place",
  ])

  project    = var.project
  database   = google_firestore_database.this.name
  collection = split(".", each.key)[0]
  field      = split(".", each.key)[1]

  index_config {}
}

resource "google_firestore_field" "receipt_expiry" {
  project    = var.project
  database   = google_firestore_database.this.name
  collection = "receipts"
  field      = "expireAt"

  ttl_config {}

  # An index on a rising timestamp would cap the rate of writes.
  index_config {}
}

resource "google_firestore_field" "journal_expiry" {
  project    = var.project
  database   = google_firestore_database.this.name
  collection = "journal"
  field      = "expireAt"

  ttl_config {}

  index_config {}
}
