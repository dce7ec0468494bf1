# What `drover doctor` reads, beside the database.

locals {
  doctor_projects = length(var.operators) == 0 ? toset([]) : setunion(local.managed_projects, [var.project])

  doctor_reads_everywhere = ["iam.roles.get", "resourcemanager.projects.getIamPolicy"]
  doctor_reads_here = [
    "cloudfunctions.functions.list",
    "cloudtasks.queues.get",
    "cloudtasks.queues.getIamPolicy",
    "cloudtasks.tasks.list",
    "iam.serviceAccounts.get",
    "iam.serviceAccounts.getIamPolicy",
    "pubsub.subscriptions.get",
    "pubsub.topics.get",
    "pubsub.topics.getIamPolicy",
    "serviceusage.services.use",
  ]
}

resource "google_project_iam_custom_role" "doctor" {
  for_each = local.doctor_projects

  project     = each.key
  role_id     = "drover_doctor_${data.google_project.this.number}_${local.name_suffix}"
  title       = "Drover doctor"
  description = "Lets `drover doctor` check the deployment in ${var.project}."
  permissions = concat(local.doctor_reads_everywhere, each.key == var.project ? local.doctor_reads_here : [])

  lifecycle {
    ignore_changes = [role_id]
  }

  depends_on = [google_cloud_tasks_queue.timers]
}

resource "google_project_iam_binding" "operators" {
  for_each = google_project_iam_custom_role.doctor

  project = each.key
  role    = each.value.name
  members = var.operators
}
