locals {
  command_topics = ["groups", "instances", "rollouts", "schedules"]
  topic_paths    = { for key, topic in google_pubsub_topic.this : key => "projects/${topic.project}/topics/${topic.name}" }
  pubsub_agent   = "serviceAccount:service-${data.google_project.this.number}@gcp-sa-pubsub.iam.gserviceaccount.com"

  team_publishers = { for name, team in var.teams : "team-${name}" => [for member in team.publishers : member] }

  # Each subscription, with its topic and its function.
  deliveries = merge(
    { for name, topic in local.functions : name => { topic = topic, function = name } },
    { for topic, _ in local.team_publishers : topic => { topic = topic, function = "teams" } },
  )

  publishers = merge({ for topic in local.command_topics : topic => lookup(var.publishers, topic, []) }, local.team_publishers, {
    audit        = [for sink in google_logging_project_sink.audit : sink.writer_identity]
    wakeups      = [google_service_account.functions.member, google_service_account.timers.member]
    events       = [google_service_account.functions.member]
    dead-letters = [local.pubsub_agent]
  })
}

resource "google_pubsub_topic" "this" {
  for_each = toset(concat(local.command_topics, keys(local.team_publishers), ["audit", "wakeups", "events", "dead-letters"]))

  project = var.project
  name    = "drover-${each.key}"
  labels  = local.labels

  # A topic with no subscription would keep nothing.
  message_retention_duration = each.key == "events" ? "604800s" : null

  depends_on = [google_cloud_tasks_queue.timers]
}

# A topic is a permission, so each list is the whole list: a publisher added by hand is removed.
resource "google_pubsub_topic_iam_binding" "publishers" {
  for_each = google_pubsub_topic.this

  project = var.project
  topic   = each.value.name
  role    = "roles/pubsub.publisher"
  members = local.publishers[each.key]
}

# Not Eventarc triggers: their subscriptions take no deadline or dead-letter topic from Terraform.
resource "google_pubsub_subscription" "push" {
  for_each = local.deliveries

  project = var.project
  name    = "drover-${each.key}"
  topic   = local.topic_paths[each.value.topic]
  labels  = local.labels

  # Above the timeout, so that a slow call never overlaps its own redelivery.
  ack_deadline_seconds = local.timeout_seconds + 60

  push_config {
    # The Functions Framework reads the topic from the path. That is how a team's rule is chosen.
    push_endpoint = "${google_cloudfunctions2_function.this[each.value.function].service_config[0].uri}/${local.topic_paths[each.value.topic]}"

    oidc_token {
      service_account_email = google_service_account.invoker.email
      audience              = google_cloudfunctions2_function.this[each.value.function].service_config[0].uri
    }
  }

  retry_policy {
    minimum_backoff = "10s"
    maximum_backoff = "600s"
  }

  dead_letter_policy {
    dead_letter_topic     = local.topic_paths["dead-letters"]
    max_delivery_attempts = 50
  }

  expiration_policy {
    ttl = ""
  }

  depends_on = [google_cloud_run_service_iam_binding.invoker, google_service_account_iam_member.push_tokens]
}

# Pub/Sub acknowledges a message here when it moves it to the dead letters.
resource "google_pubsub_subscription_iam_member" "forward_dead_letters" {
  for_each = google_pubsub_subscription.push

  project      = var.project
  subscription = each.value.name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}

resource "google_pubsub_subscription" "dead_letters" {
  project                    = var.project
  name                       = "drover-dead-letters"
  topic                      = local.topic_paths["dead-letters"]
  labels                     = local.labels
  message_retention_duration = "604800s"

  expiration_policy {
    ttl = ""
  }
}
