locals {
  # Each entry point, and the topic that it listens to.
  functions = {
    groups     = "groups"
    instances  = "instances"
    rollouts   = "rollouts"
    schedules  = "schedules"
    operations = "audit"
    wakeups    = "wakeups"
  }

  # One more function listens to every team's topic.
  entry_points = merge(local.functions, length(var.teams) > 0 ? { teams = "team-*" } : {})

  timeout_seconds = 240

  environment = {
    DROVER_PROJECT               = var.project
    DROVER_DATABASE              = google_firestore_database.this.name
    DROVER_MANAGED_PROJECTS      = join(",", local.managed_projects)
    DROVER_WEBHOOK_HOSTS         = lower(join(",", var.webhook_hosts))
    DROVER_VPC_NETWORK           = local.vpc_network
    DROVER_VM_PORTS              = join(",", var.vm_ports)
    DROVER_HOOK_SECRETS          = join(",", local.hook_secrets)
    DROVER_TASKS_QUEUE           = google_cloud_tasks_queue.timers.id
    DROVER_TASKS_SERVICE_ACCOUNT = google_service_account.timers.email
    DROVER_CALLS_PER_MINUTE      = tostring(var.calls_per_minute)
    DROVER_JOURNAL_DAYS          = tostring(var.journal_days)
    DROVER_TEAMS                 = jsonencode(var.teams)
    DROVER_NOTIFICATIONS = jsonencode([for target in var.notifications : {
      format      = target.format
      secret      = "projects/${var.project}/secrets/${target.secret}"
      minSeverity = target.min_severity
    }])
  }
}

resource "google_storage_bucket" "source" {
  project                     = var.project
  name                        = "drover-source-${data.google_project.this.number}"
  location                    = var.region
  labels                      = local.labels
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_storage_bucket_object" "source" {
  bucket = google_storage_bucket.source.name
  source = var.source_archive

  # A new name is what redeploys the functions.
  name = "functions-${filesha256(var.source_archive)}.zip"

  lifecycle {
    create_before_destroy = true
  }
}

resource "google_cloudfunctions2_function" "this" {
  for_each = local.entry_points

  project     = var.project
  location    = var.region
  name        = "drover-${each.key}"
  description = "Handles the messages on drover-${each.value}."
  labels      = local.labels

  build_config {
    runtime         = "nodejs24"
    entry_point     = each.key
    service_account = google_service_account.builder.name

    source {
      storage_source {
        bucket = google_storage_bucket.source.name
        object = google_storage_bucket_object.source.name
      }
    }
  }

  # All are the same size, because any of them can run a whole pass on the largest group.
  service_config {
    available_memory                 = "1Gi"
    available_cpu                    = "1"
    timeout_seconds                  = local.timeout_seconds
    max_instance_request_concurrency = 3
    max_instance_count               = var.max_instances
    ingress_settings                 = "ALLOW_INTERNAL_ONLY"
    service_account_email            = google_service_account.functions.email
    environment_variables            = local.environment
    direct_vpc_egress                = var.vpc_egress == null ? null : "VPC_EGRESS_PRIVATE_RANGES_ONLY"

    dynamic "direct_vpc_network_interface" {
      for_each = var.vpc_egress[*]
      iterator = egress

      # Cloud Run takes a name or a path, but no self link.
      content {
        network    = replace(egress.value.network, "/^https:.+?projects/", "projects")
        subnetwork = egress.value.subnetwork == null ? null : replace(egress.value.subnetwork, "/^https:.+?projects/", "projects")
        tags       = egress.value.tags
      }
    }
  }

  lifecycle {
    # The service adds this variable itself.
    ignore_changes = [service_config[0].environment_variables["LOG_EXECUTION_ID"]]
  }

  depends_on = [
    google_project_iam_member.builder,
    google_project_iam_member.builder_source,
    google_project_iam_member.database_user,
    google_firestore_index.due_by_quota,
  ]
}

resource "google_cloud_run_service_iam_binding" "invoker" {
  for_each = google_cloudfunctions2_function.this

  project  = var.project
  location = var.region
  service  = each.value.name
  role     = "roles/run.invoker"
  members  = [google_service_account.invoker.member]
}
