# `npm run deploy -- PROJECT` applies this root. Put your settings in the module block, and commit them.
# Write `region` and `managed_projects` as plain strings: the deploy command reads them before OpenTofu runs.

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

module "drover" {
  source = "../"

  project        = var.project
  region         = "us-central1"
  source_archive = "${path.root}/../../dist/functions.zip"

  # The accounts that your templates name. Compute refuses Drover a template with any other.
  # vm_service_accounts = ["web-vms@shop-prod.iam.gserviceaccount.com"]

  # managed_projects = [var.project, "shop-staging"]
  # webhook_hosts    = ["checks.example.com"]
  # viewers          = ["group:developers@example.com"]
  # operators        = ["group:on-call@example.com"]
  # notifications    = [{ format = "slack", secret = "drover-slack", min_severity = "warning" }]
  # alert_channels   = ["projects/shop-prod/notificationChannels/1234567890"]
  #
  # vpc_egress   = { network = "default", subnetwork = "default" }
  # vm_ports     = [8008]
  # hook_secrets = ["patroni-login"]
  #
  # publishers = {
  #   groups   = ["group:platform@example.com"]
  #   rollouts = ["group:platform@example.com", "serviceAccount:releases@shop-prod.iam.gserviceaccount.com"]
  # }
  #
  # teams = {
  #   shop-dev = { publishers = ["group:devs@example.com"], groups = ["shop-dev/*/*"], commands = ["schedule.override"] }
  # }
}

output "service_account" {
  description = "The account that the functions run as."
  value       = module.drover.service_account
}
