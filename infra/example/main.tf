# `npm run deploy -- PROJECT` applies this root. Put your settings in the module block, and commit them.

terraform {
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }

  # The bucket is given at init: -backend-config=bucket=NAME
  backend "gcs" {
    prefix = "state"
  }
}

variable "project" {
  description = "The project that Drover runs in."
  type        = string
}

data "google_project" "this" {
  project_id = var.project
}

module "drover" {
  source = "../"

  project        = var.project
  region         = "us-central1"
  source_archive = "${path.root}/../../dist/functions.zip"

  # A template made with gcloud's defaults runs as this account. Put your VMs' own accounts in its place.
  vm_service_accounts = ["${data.google_project.this.number}-compute@developer.gserviceaccount.com"]

  # managed_projects = [var.project, "shop-staging"]
  # webhook_hosts    = ["checks.example.com"]
  # viewers          = ["group:developers@example.com"]
  # notifications    = [{ format = "slack", secret = "drover-slack", min_severity = "warning" }]
  # alert_channels   = ["projects/shop-prod/notificationChannels/1234567890"]
  #
  # publishers = {
  #   groups   = ["group:platform@example.com"]
  #   rollouts = ["group:platform@example.com", "serviceAccount:releases@shop-prod.iam.gserviceaccount.com"]
  # }
}

output "service_account" {
  description = "The account that the functions run as."
  value       = module.drover.service_account
}
