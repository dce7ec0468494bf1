# Patches a group at 03:00 on the first of each month, with the newest image of a family.
# The release takes the group's own steps and checks, and waits out its freezes.
# It does nothing when there is no new image, or when the newest one was rolled back.

resource "google_cloud_scheduler_job" "patch_web" {
  project   = "shop-prod"
  region    = "us-central1"
  name      = "patch-web"
  schedule  = "0 3 1 * *"
  time_zone = "Europe/London"

  pubsub_target {
    # In the project where Drover is deployed.
    topic_name = "projects/shop-prod/topics/drover-rollouts"
    # It has no id, since a second command with the same id would count as a repeat.
    data = base64encode(jsonencode({
      type  = "rollout.start"
      group = "shop-prod/us-central1/web"
      image = "projects/debian-cloud/global/images/family/debian-12"
    }))
  }
}
