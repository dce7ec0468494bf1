mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "123456789012" }
  }

  mock_resource "google_logging_project_sink" {
    defaults = { writer_identity = "serviceAccount:service-42@gcp-sa-logging.iam.gserviceaccount.com" }
  }

  mock_resource "google_cloud_tasks_queue" {
    defaults = { id = "projects/shop-prod/locations/us-central1/queues/drover-timers" }
  }

  mock_resource "google_project_iam_custom_role" {
    defaults = { name = "projects/shop-prod/roles/drover_123456789012" }
  }

  mock_resource "google_cloudfunctions2_function" {
    defaults = { service_config = { uri = "https://drover.a.run.app" } }
  }
}

override_resource {
  target = google_service_account.functions
  values = {
    email  = "drover-functions@shop-prod.iam.gserviceaccount.com"
    member = "serviceAccount:drover-functions@shop-prod.iam.gserviceaccount.com"
    name   = "projects/shop-prod/serviceAccounts/drover-functions@shop-prod.iam.gserviceaccount.com"
  }
}

override_resource {
  target = google_service_account.timers
  values = {
    email  = "drover-timers@shop-prod.iam.gserviceaccount.com"
    member = "serviceAccount:drover-timers@shop-prod.iam.gserviceaccount.com"
    name   = "projects/shop-prod/serviceAccounts/drover-timers@shop-prod.iam.gserviceaccount.com"
  }
}

override_resource {
  target = google_service_account.invoker
  values = {
    email  = "drover-invoker@shop-prod.iam.gserviceaccount.com"
    member = "serviceAccount:drover-invoker@shop-prod.iam.gserviceaccount.com"
    name   = "projects/shop-prod/serviceAccounts/drover-invoker@shop-prod.iam.gserviceaccount.com"
  }
}

override_resource {
  target = google_service_account.builder
  values = {
    email  = "drover-builder@shop-prod.iam.gserviceaccount.com"
    member = "serviceAccount:drover-builder@shop-prod.iam.gserviceaccount.com"
    name   = "projects/shop-prod/serviceAccounts/drover-builder@shop-prod.iam.gserviceaccount.com"
  }
}

variables {
  project = "shop-prod"

  # Only its digest is read.
  source_archive = "permissions.json"
}

run "defaults" {
  assert {
    condition     = local.environment.DROVER_MANAGED_PROJECTS == "shop-prod"
    error_message = "By default Drover manages its own project alone."
  }

  assert {
    condition     = length(google_eventarc_trigger.audit) > 0 && google_logging_project_sink.audit["shop-prod"].filter == local.health_filter
    error_message = "Its own project's audit entries come through Eventarc, and only health changes through the sink."
  }

  assert {
    condition = alltrue([
      for trigger in google_eventarc_trigger.audit :
      trigger.location == "global" && can(regex("^[a-z][a-z0-9-]{0,62}$", trigger.name))
    ])
    error_message = "Audit triggers are global, and have names that Eventarc takes."
  }

  assert {
    condition = alltrue([
      for key, subscription in google_pubsub_subscription.push :
      subscription.ack_deadline_seconds > google_cloudfunctions2_function.this[key].service_config[0].timeout_seconds
    ])
    error_message = "A message must not be redelivered while its function still runs."
  }

  assert {
    condition     = alltrue([for topic in local.command_topics : length(google_pubsub_topic_iam_binding.publishers[topic].members) == 0])
    error_message = "Nobody is given a command topic unasked."
  }

  assert {
    condition     = length(google_secret_manager_secret_iam_member.connection) + length(google_service_account_iam_member.vm_accounts) == 0
    error_message = "Drover gets no secret and no VM's account unasked."
  }
}

run "everything" {
  variables {
    managed_projects    = ["shop-prod", "shop-staging"]
    vm_service_accounts = ["web-vms@shop-staging.iam.gserviceaccount.com"]
    webhook_hosts       = ["Checks.example.com", "*.ops.example.com"]
    viewers             = ["domain:example.com"]
    operators           = ["group:on-call@example.com"]
    max_instances       = 40
    publishers          = { groups = ["group:platform@example.com"], rollouts = ["user:ci@example.com"] }
    notifications       = [{ format = "slack", secret = "drover-slack", min_severity = "warning" }]
    alert_channels      = ["projects/shop-prod/notificationChannels/1"]
    connection_secrets  = ["projects/shop-staging/secrets/db-addresses"]
    vm_ports            = [8008, 2379]
    hook_secrets        = ["patroni-login", "projects/shop-staging/secrets/etcd-login"]
    vpc_egress          = { network = "https://www.googleapis.com/compute/v1/projects/shop-net/global/networks/main", subnetwork = "drover" }
  }

  assert {
    condition     = [for id, sink in google_logging_project_sink.audit : id if strcontains(sink.filter, local.audit_filter)] == ["shop-staging"]
    error_message = "Only the other project's audit entries come through a sink."
  }

  assert {
    condition     = [for id, sink in google_logging_project_sink.audit : id if strcontains(sink.filter, local.health_filter)] == ["shop-prod", "shop-staging"]
    error_message = "Every project's health changes come through a sink."
  }

  assert {
    condition     = google_pubsub_topic_iam_binding.publishers["audit"].members == toset(values(google_logging_project_sink.audit)[*].writer_identity)
    error_message = "The sinks, and only the sinks, publish audit entries."
  }

  assert {
    condition     = google_pubsub_topic_iam_binding.publishers["groups"].members == toset(["group:platform@example.com"])
    error_message = "A publisher of one topic gets no other."
  }

  assert {
    condition     = contains(google_project_iam_binding.database_viewers.members, "user:ci@example.com")
    error_message = "A publisher can read its receipts."
  }
}

run "sink_alone" {
  command = plan

  variables {
    audit_source = "sink"
  }

  assert {
    condition     = length(google_eventarc_trigger.audit) == 0 && keys(google_logging_project_sink.audit) == ["shop-prod"]
    error_message = "A sink takes the place of every trigger."
  }

  assert {
    condition     = alltrue([for part in [local.audit_filter, local.health_filter] : strcontains(google_logging_project_sink.audit["shop-prod"].filter, part)])
    error_message = "That sink carries audit entries and health changes."
  }
}

run "a_bare_network_is_in_the_own_project" {
  command = plan

  variables {
    vpc_egress = { network = "default" }
  }

  assert {
    condition     = local.vpc_network == "projects/shop-prod/global/networks/default"
    error_message = "The functions compare a VM's network with a whole path."
  }
}

run "a_change_of_region_is_refused" {
  command = plan

  variables {
    region = "europe-west1"
  }

  expect_failures = [google_firestore_database.this]
}

run "own_project_not_managed" {
  command = plan

  variables {
    managed_projects = ["shop-staging"]
  }

  assert {
    condition     = length(google_eventarc_trigger.audit) == 0 && keys(google_project_iam_member.manager) == ["shop-staging"]
    error_message = "Drover neither watches nor may change groups in a project that it does not manage."
  }
}

run "public_access_is_refused" {
  command = plan

  variables {
    publishers = { rollouts = ["allUsers"] }
    viewers    = ["allAuthenticatedUsers"]
    operators  = ["allUsers"]
  }

  expect_failures = [var.publishers, var.viewers, var.operators]
}

run "mistakes_are_refused" {
  command = plan

  variables {
    publishers          = { rollout = ["user:ci@example.com"] }
    webhook_hosts       = ["https://checks.example.com/web"]
    managed_projects    = ["*"]
    vm_service_accounts = ["serviceAccount:web-vms@shop-prod.iam.gserviceaccount.com"]
    notifications       = [{ format = "slack", secret = "https://hooks.example.com/T0/B0" }]
    max_instances       = 0
    vm_ports            = [0]
    hook_secrets        = ["Basic ZGI6cHc="]
    vpc_egress          = { network = "projects/shop-net/regions/us-central1/subnetworks/main" }
  }

  expect_failures = [var.publishers, var.webhook_hosts, var.managed_projects, var.vm_service_accounts, var.notifications, var.max_instances, var.vm_ports, var.hook_secrets, var.vpc_egress]
}

run "teams" {
  variables {
    teams = {
      shop-dev = {
        publishers   = ["group:devs@example.com"]
        groups       = ["shop-dev/*/*"]
        commands     = ["schedule.override", "schedule.clear"]
        max_override = "12h"
      }
      releases = {
        publishers = []
        groups     = ["shop-prod/*/web-*"]
        commands   = ["rollout.start"]
        allow      = ["ignoreFreeze"]
      }
    }
  }
}

run "a_team_with_a_misspelt_field_is_refused" {
  command = plan

  variables {
    teams = { dev = { publishers = [], groups = [], commands = [], max_overide = "1h" } }
  }

  expect_failures = [var.teams]
}

run "a_team_with_a_limit_without_a_unit_is_refused" {
  command = plan

  variables {
    teams = { dev = { publishers = [], groups = [], commands = [], max_override = 12 } }
  }

  expect_failures = [var.teams]
}

run "a_team_with_an_unknown_flag_is_refused" {
  command = plan

  variables {
    teams = { dev = { publishers = [], groups = [], commands = [], allow = ["force"] } }
  }

  expect_failures = [var.teams]
}

run "a_team_with_a_bare_project_is_refused" {
  command = plan

  variables {
    teams = { dev = { publishers = [], groups = ["shop-dev"], commands = [] } }
  }

  expect_failures = [var.teams]
}

run "a_team_with_an_unknown_command_is_refused" {
  command = plan

  variables {
    teams = { dev = { publishers = [], groups = [], commands = ["rollout.*"] } }
  }

  expect_failures = [var.teams]
}

run "a_team_with_a_public_topic_is_refused" {
  command = plan

  variables {
    teams = { dev = { publishers = ["allUsers"], groups = [], commands = [] } }
  }

  expect_failures = [var.teams]
}
