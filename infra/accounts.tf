locals {
  # `drover doctor` reads the same file. `whatGroupsUse` is there because Compute checks the caller
  # for everything that a group's template and configs would create or attach.
  permissions = jsondecode(file("${path.module}/permissions.json"))

  database_only = "resource.name == \"projects/${var.project}/databases/${google_firestore_database.this.name}\""
}

# What the six functions run as.

resource "google_service_account" "functions" {
  project      = var.project
  account_id   = "drover-functions"
  display_name = "Drover: manages instance groups"

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_project_iam_custom_role" "manager" {
  for_each = local.managed_projects

  project     = each.key
  role_id     = "drover_${data.google_project.this.number}_${local.name_suffix}"
  title       = "Drover"
  description = "Lets Drover in ${var.project} manage this project's instance groups."
  permissions = flatten(values(local.permissions))

  lifecycle {
    ignore_changes = [role_id]
  }

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_project_iam_member" "manager" {
  for_each = google_project_iam_custom_role.manager

  project = each.key
  role    = each.value.name
  member  = google_service_account.functions.member
}

resource "google_service_account_iam_member" "vm_accounts" {
  for_each = toset(var.vm_service_accounts)

  service_account_id = "projects/-/serviceAccounts/${each.key}"
  role               = "roles/iam.serviceAccountUser"
  member             = google_service_account.functions.member
}

resource "google_project_iam_member" "database_user" {
  project = var.project
  role    = "roles/datastore.user"
  member  = google_service_account.functions.member

  condition {
    title      = "Drover's database"
    expression = local.database_only
  }
}

resource "google_cloud_tasks_queue_iam_member" "set_timers" {
  project  = var.project
  location = var.region
  name     = google_cloud_tasks_queue.timers.name
  role     = "roles/cloudtasks.enqueuer"
  member   = google_service_account.functions.member
}

resource "google_secret_manager_secret_iam_member" "notifications" {
  for_each = toset(var.notifications[*].secret)

  project   = var.project
  secret_id = each.key
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.functions.member
}

resource "google_secret_manager_secret_iam_member" "connection" {
  for_each = {
    for pair in setproduct(toset(var.connection_secrets), ["secretAccessor", "secretVersionAdder"]) :
    join(" ", pair) => { path = split("/", pair[0]), role = pair[1] }
  }

  project   = each.value.path[1]
  secret_id = each.value.path[3]
  role      = "roles/secretmanager.${each.value.role}"
  member    = google_service_account.functions.member
}

# What a timer publishes its wakeup as.

resource "google_service_account" "timers" {
  project      = var.project
  account_id   = "drover-timers"
  display_name = "Drover: publishes wakeups"

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_service_account_iam_member" "act_as_timers" {
  service_account_id = google_service_account.timers.name
  role               = "roles/iam.serviceAccountUser"
  member             = google_service_account.functions.member
}

# What Pub/Sub and Eventarc call the functions as.

resource "google_service_account" "invoker" {
  project      = var.project
  account_id   = "drover-invoker"
  display_name = "Drover: delivers messages"

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_service_account_iam_member" "push_tokens" {
  service_account_id = google_service_account.invoker.name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = local.pubsub_agent

  # Where service-agents.sh has not run, Pub/Sub's own account may not exist before its first use.
  depends_on = [google_pubsub_topic.this]
}

resource "google_project_iam_member" "event_receiver" {
  count = local.uses_eventarc ? 1 : 0

  project = var.project
  role    = "roles/eventarc.eventReceiver"
  member  = google_service_account.invoker.member
}

# What turns the archive into container images.

resource "google_service_account" "builder" {
  project      = var.project
  account_id   = "drover-builder"
  display_name = "Drover: builds the functions"

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_project_iam_member" "builder" {
  for_each = toset(["roles/artifactregistry.writer", "roles/logging.logWriter"])

  project = var.project
  role    = each.key
  member  = google_service_account.builder.member
}

resource "google_project_iam_member" "builder_source" {
  project = var.project
  role    = "roles/storage.objectViewer"
  member  = google_service_account.builder.member

  # The service copies the archive into a bucket of its own before it builds.
  condition {
    title = "Function sources"
    expression = join(" || ", [
      for prefix in ["gcf-v2-sources-", "gcf-v2-uploads-", "run-sources-", "drover-source-"] :
      "resource.name.startsWith(\"projects/_/buckets/${prefix}\")"
    ])
  }
}

# People and pipelines.

resource "google_project_iam_binding" "database_viewers" {
  project = var.project
  role    = "roles/datastore.viewer"
  members = concat(var.viewers, var.operators, flatten(values(var.publishers)), flatten(values(local.team_publishers)))

  # A binding is matched by role and condition, so other grants of this role are left alone.
  condition {
    title      = "Drover's database"
    expression = local.database_only
  }
}
