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

resource "google_cloud_tasks_queue" "timers" {
  project  = var.project
  location = var.region
  name     = "drover-timers"

  # The tick takes over from a timer that cannot be delivered.
  retry_config {
    max_attempts = 10
    min_backoff  = "1s"
    max_backoff  = "60s"
  }

  depends_on = [google_project_service.api]
}
