locals {
  drover_services      = "resource.type=\"cloud_run_revision\" resource.labels.service_name=starts_with(\"drover-\")"
  drover_subscriptions = "resource.type=\"pubsub_subscription\" resource.labels.subscription_id=starts_with(\"drover-\")"

  charts = [
    {
      title   = "Events"
      filter  = "metric.type=\"logging.googleapis.com/user/${google_logging_metric.events.name}\" ${local.drover_services}"
      aligner = "ALIGN_SUM"
      reducer = "REDUCE_SUM"
      by      = "metric.label.event"
    },
    {
      title   = "Ticks"
      filter  = "metric.type=\"logging.googleapis.com/user/${google_logging_metric.ticks.name}\" ${local.drover_services}"
      aligner = "ALIGN_SUM"
      reducer = "REDUCE_SUM"
      by      = "resource.label.service_name"
    },
    {
      title   = "Invocations"
      filter  = "metric.type=\"run.googleapis.com/request_count\" ${local.drover_services}"
      aligner = "ALIGN_SUM"
      reducer = "REDUCE_SUM"
      by      = "resource.label.service_name"
    },
    {
      title   = "Failed invocations"
      filter  = "metric.type=\"run.googleapis.com/request_count\" metric.labels.response_code_class!=\"2xx\" ${local.drover_services}"
      aligner = "ALIGN_SUM"
      reducer = "REDUCE_SUM"
      by      = "resource.label.service_name"
    },
    {
      title   = "Invocation time, 99th percentile"
      filter  = "metric.type=\"run.googleapis.com/request_latencies\" ${local.drover_services}"
      aligner = "ALIGN_PERCENTILE_99"
      reducer = "REDUCE_MAX"
      by      = "resource.label.service_name"
    },
    {
      title   = "Memory in use, 99th percentile"
      filter  = "metric.type=\"run.googleapis.com/container/memory/utilizations\" ${local.drover_services}"
      aligner = "ALIGN_PERCENTILE_99"
      reducer = "REDUCE_MAX"
      by      = "resource.label.service_name"
    },
    {
      title   = "Messages waiting, dead letters included"
      filter  = "metric.type=\"pubsub.googleapis.com/subscription/num_undelivered_messages\" ${local.drover_subscriptions}"
      aligner = "ALIGN_MAX"
      reducer = "REDUCE_MAX"
      by      = "resource.label.subscription_id"
    },
    {
      title   = "Age of the oldest message"
      filter  = "metric.type=\"pubsub.googleapis.com/subscription/oldest_unacked_message_age\" ${local.drover_subscriptions}"
      aligner = "ALIGN_MAX"
      reducer = "REDUCE_MAX"
      by      = "resource.label.subscription_id"
    },
  ]
}

resource "google_monitoring_dashboard" "this" {
  project = var.project

  dashboard_json = jsonencode({
    displayName = "Drover"
    gridLayout = {
      columns = "2"
      widgets = [for chart in local.charts : {
        title = chart.title
        xyChart = {
          dataSets = [{
            plotType   = "LINE"
            targetAxis = "Y1"
            timeSeriesQuery = {
              timeSeriesFilter = {
                filter = chart.filter
                aggregation = {
                  alignmentPeriod    = "300s"
                  perSeriesAligner   = chart.aligner
                  crossSeriesReducer = chart.reducer
                  groupByFields      = [chart.by]
                }
              }
            }
          }]
        }
      }]
    }
  })
}
