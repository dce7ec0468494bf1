resource "google_cloud_scheduler_job" "tick" {
  project     = var.project
  region      = var.region
  name        = "drover-tick"
  description = "Wakes the groups that are due, whatever timers and audit entries were lost."
  schedule    = "* * * * *"
  time_zone   = "Etc/UTC"

  pubsub_target {
    topic_name = local.topic_paths["schedules"]
    data       = base64encode(jsonencode({ type = "tick" }))
  }

  depends_on = [google_pubsub_subscription.push]
}

# Cloud Tasks is in fewer regions than the rest. Everything else waits for this queue, so a region without it is
# refused before anything is made, and above all before the database, which cannot move.
resource "google_cloud_tasks_queue" "timers" {
  project  = var.project
  location = var.region
  name     = "drover-timers-${local.name_suffix}"

  # The tick takes over from a timer that cannot be delivered.
  retry_config {
    max_attempts = 10
    min_backoff  = "1s"
    max_backoff  = "60s"
  }

  # Without this a failed delivery leaves no log for the alert to match.
  stackdriver_logging_config {
    sampling_ratio = 1
  }

  lifecycle {
    ignore_changes = [name]
  }

  depends_on = [google_project_service.api]
}
