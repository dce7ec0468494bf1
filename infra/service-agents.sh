#!/usr/bin/env bash
# Makes the accounts that Google's services act as, and gives each its own role. Left to itself, Google makes one
# at its first use, and that use can fail. The module cannot own these grants: removing Drover would take them
# from everything else in the project.
set -euo pipefail
source "$(dirname "$0")/deploy/common.sh"

[[ $# == 1 && $1 != -* ]] || fail "Usage: bash infra/service-agents.sh PROJECT"
export CLOUDSDK_CORE_PROJECT=$1 CLOUDSDK_CORE_DISABLE_PROMPTS=1
number=$(gcloud projects describe "$1" --format='value(projectNumber)')

for service in cloudscheduler cloudtasks eventarc pubsub; do
  agent=service-$number@gcp-sa-$service.iam.gserviceaccount.com
  role=roles/$service.serviceAgent
  held=$(roles_of "$1" "$agent")
  grep -Fxq "$role" <<<"$held" && continue

  gcloud beta services identity create -h >/dev/null || fail "This needs gcloud's beta commands: gcloud components install beta"
  gcloud services enable "$service.googleapis.com"
  retry gcloud beta services identity create --service="$service.googleapis.com" --format=none
  retry gcloud projects add-iam-policy-binding "$1" --member="serviceAccount:$agent" --role="$role" \
    --condition=None --format=none
done
