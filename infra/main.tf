terraform {
  required_version = ">= 1.7"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

locals {
  managed_projects = toset(var.managed_projects == null ? [var.project] : var.managed_projects)
  labels           = { app = "drover" }

  # Google holds a deleted queue's name for 3 days, and a deleted role's for up to 37. So each is named for
  # the time that it was made, and ignore_changes keeps the name that it has.
  name_suffix = formatdate("YYYYMMDDhhmmss", plantimestamp())

  apis = [
    "artifactregistry",
    "cloudbuild",
    "cloudfunctions",
    "cloudresourcemanager",
    "cloudscheduler",
    "cloudtasks",
    "compute",
    "eventarc",
    "firestore",
    "iam",
    "logging",
    "monitoring",
    "pubsub",
    "run",
    "secretmanager",
    "storage",
  ]
}

data "google_project" "this" {
  project_id = var.project
}

resource "google_project_service" "api" {
  for_each = toset(local.apis)

  project = var.project
  service = "${each.key}.googleapis.com"

  # Disabling the Compute API would take every VM in the project with it.
  disable_on_destroy = false
}
