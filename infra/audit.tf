locals {
  # Triggers cannot cross projects.
  uses_eventarc = var.audit_source == "eventarc" && contains(local.managed_projects, var.project)

  audit_filter = <<-EOT
    log_id("cloudaudit.googleapis.com/activity")
    AND protoPayload.serviceName="compute.googleapis.com"
    AND protoPayload.methodName=~"[iI]nstanceGroupManagers[.]|[aA]utoscalers[.]|[.]setNamedPorts$"
  EOT

  # Not an audit log, so Eventarc cannot carry it.
  health_filter = <<-EOT
    log_id("compute.googleapis.com/instance_group_manager_events")
    AND jsonPayload.instanceHealthStateChange:*
  EOT

  # Eventarc's catalogue has no stop, start, suspend, resume or v1 regional patchPerInstanceConfigs.
  # Timers and the scan cover those.
  manager_methods = [
    "abandonInstances",
    "applyUpdatesToInstances",
    "createInstances",
    "delete",
    "deleteInstances",
    "deletePerInstanceConfigs",
    "insert",
    "patch",
    "recreateInstances",
    "resize",
    "setInstanceTemplate",
    "setTargetPools",
    "updatePerInstanceConfigs",
  ]
  autoscaler_methods = ["delete", "insert", "patch", "update"]

  # A trigger matches one exact method name, which includes the caller's API version.
  audit_methods = [for parts in concat(
    setproduct(["v1", "beta"], ["instanceGroupManagers", "regionInstanceGroupManagers"], local.manager_methods),
    setproduct(["v1", "beta"], ["instanceGroupManagers"], ["patchPerInstanceConfigs"]),
    setproduct(["v1", "beta"], ["instanceGroups", "regionInstanceGroups"], ["setNamedPorts"]),
    setproduct(["v1", "beta"], ["autoscalers", "regionAutoscalers"], local.autoscaler_methods),
  ) : format("%s.compute.%s.%s", parts...)]
}

resource "google_eventarc_trigger" "audit" {
  for_each = toset(local.uses_eventarc ? local.audit_methods : [])

  project         = var.project
  name            = "drover-${lower(replace(replace(replace(each.key, ".compute", ""), "/[iI]nstanceGroupManagers/", "mig"), ".", "-"))}"
  labels          = local.labels
  service_account = google_service_account.invoker.email

  # Compute's audit events do not come from the group's own region.
  location = "global"

  dynamic "matching_criteria" {
    for_each = {
      type        = "google.cloud.audit.log.v1.written"
      serviceName = "compute.googleapis.com"
      methodName  = each.key
    }

    content {
      attribute = matching_criteria.key
      value     = matching_criteria.value
    }
  }

  destination {
    cloud_run_service {
      service = google_cloudfunctions2_function.this["operations"].name
      region  = var.region
    }
  }

  depends_on = [google_project_iam_member.event_receiver, google_cloud_run_service_iam_binding.invoker]
}

resource "google_logging_project_sink" "audit" {
  for_each = local.managed_projects

  project                = each.key
  name                   = "drover-audit-${data.google_project.this.number}"
  description            = "Tells Drover in ${var.project} of changes to instance groups."
  destination            = "pubsub.googleapis.com/${local.topic_paths["audit"]}"
  unique_writer_identity = true

  filter = local.uses_eventarc && each.key == var.project ? local.health_filter : "(${local.audit_filter}) OR (${local.health_filter})"
}
