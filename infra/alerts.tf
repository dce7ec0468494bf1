locals {
  function_logs = "resource.type=\"cloud_run_revision\" resource.labels.service_name=~\"^drover-\""

  event_alerts = {
    rollout_failed = {
      title   = "a rollout failed"
      subject = "group"
      events  = ["rollout.failed"]
      advice  = "`drover rollout status $${log.extracted_label.group}` shows what failed, and whether it was rolled back."
    }
    release_failed = {
      title   = "a release failed"
      subject = "pipeline"
      events  = ["release.failed", "release.stuck"]
      advice  = "`drover release status $${log.extracted_label.pipeline}` shows what failed, and which groups went back."
    }
    group_stuck = {
      title   = "a group is stuck"
      subject = "group"
      events  = ["group.stuck", "group.failed"]
      advice  = "`drover get $${log.extracted_label.group}` shows what it is waiting for, or which VMs are down."
    }
  }
}

resource "google_logging_metric" "ticks" {
  project     = var.project
  name        = "drover_ticks"
  description = "Ticks that Drover handled."
  filter      = "${local.function_logs} jsonPayload.command=\"tick\" severity<WARNING"

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_logging_metric" "events" {
  project     = var.project
  name        = "drover_events"
  description = "Drover's events, by type."
  filter      = "${local.function_logs} jsonPayload.event:*"

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"

    labels {
      key = "event"
    }
  }

  label_extractors = { event = "EXTRACT(jsonPayload.event)" }

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_monitoring_alert_policy" "event" {
  for_each = local.event_alerts

  project               = var.project
  display_name          = "Drover: ${each.value.title}"
  combiner              = "OR"
  severity              = "ERROR"
  notification_channels = var.alert_channels
  user_labels           = local.labels

  conditions {
    display_name = join(" or ", each.value.events)

    condition_matched_log {
      filter = "${local.function_logs} jsonPayload.event=(${join(" OR ", formatlist("%q", each.value.events))})"

      # Each group or pipeline gets an incident of its own.
      label_extractors = {
        (each.value.subject) = "EXTRACT(jsonPayload.${each.value.subject})"
        reason               = "EXTRACT(jsonPayload.reason)"
      }
    }
  }

  alert_strategy {
    auto_close = "86400s"

    notification_rate_limit {
      period = "300s"
    }
  }

  documentation {
    content = each.value.advice
  }

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_monitoring_alert_policy" "timers" {
  project               = var.project
  display_name          = "Drover: timers are failing"
  combiner              = "OR"
  severity              = "WARNING"
  notification_channels = var.alert_channels
  user_labels           = local.labels

  conditions {
    display_name = "A timer could not be set or delivered"

    condition_matched_log {
      filter = <<-EOT
        (${local.function_logs} jsonPayload.reason="TimerNotSet") OR (
          resource.type="cloud_tasks_queue" resource.labels.queue_id="${google_cloud_tasks_queue.timers.name}"
          jsonPayload.attemptResponseLog.status:* jsonPayload.attemptResponseLog.status!="OK"
        )
      EOT
    }
  }

  alert_strategy {
    auto_close = "3600s"

    notification_rate_limit {
      period = "3600s"
    }
  }

  documentation {
    content = "The tick stands in, so each step can be a minute late. The log entry has Google's reason. Run `drover doctor`."
  }
}

resource "google_monitoring_alert_policy" "dead_letters" {
  project               = var.project
  display_name          = "Drover: messages could not be delivered"
  combiner              = "OR"
  severity              = "ERROR"
  notification_channels = var.alert_channels
  user_labels           = local.labels

  conditions {
    display_name = "Dead letters are waiting"

    condition_threshold {
      filter = join(" AND ", [
        "metric.type=\"pubsub.googleapis.com/subscription/num_undelivered_messages\"",
        "resource.type=\"pubsub_subscription\"",
        "resource.labels.subscription_id=\"${google_pubsub_subscription.dead_letters.name}\"",
      ])
      comparison      = "COMPARISON_GT"
      threshold_value = 0
      duration        = "0s"

      aggregations {
        alignment_period   = "300s"
        per_series_aligner = "ALIGN_MAX"
      }
    }
  }

  documentation {
    content = "Run `drover doctor`, then read them with `gcloud pubsub subscriptions pull ${google_pubsub_subscription.dead_letters.id} --limit 20`."
  }
}

resource "google_monitoring_alert_policy" "missing_tick" {
  project               = var.project
  display_name          = "Drover: the tick has stopped"
  combiner              = "OR"
  severity              = "CRITICAL"
  notification_channels = var.alert_channels
  user_labels           = local.labels

  conditions {
    display_name = "No tick for ten minutes"

    # An absence condition would stay silent for a deployment that has never ticked.
    condition_prometheus_query_language {
      query                     = "(sum(increase(logging_googleapis_com:user_${google_logging_metric.ticks.name}{monitored_resource=\"cloud_run_revision\"}[10m])) or vector(0)) < 1"
      duration                  = "300s"
      disable_metric_validation = true
    }
  }

  documentation {
    content = "Groups keep running, but a lost timer is no longer made up for and drift goes unseen. Run `drover doctor`."
  }

  depends_on = [google_cloud_scheduler_job.tick]
}
