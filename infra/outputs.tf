output "service_account" {
  description = "The account that the functions run as, and that signs their webhook calls."
  value       = google_service_account.functions.email
}

output "topics" {
  description = "Each topic's full name, by its short name."
  value       = local.topic_paths
}
