#!/usr/bin/env bash
# Prepares a project for cloudbuild.yaml and runs it there. It needs only gcloud, and is safe to repeat.
set -euo pipefail

usage="Usage: npm run deploy -- PROJECT [--plan | --remove]"

refuse() {
  printf '%s\n' "$@" >&2
  exit 2
}

project=""
action=apply
for argument in "$@"; do
  case "$argument" in
    -h | --help) echo "$usage" && exit 0 ;;
    --plan | --remove)
      [[ $action == apply ]] || refuse "Give --plan or --remove, but not both." "$usage"
      if [[ $argument == --plan ]]; then action=plan; else action=destroy; fi
      ;;
    -*) refuse "$argument is not an option." "$usage" ;;
    *)
      [[ -z $project ]] || refuse "Give one project. Others go in managed_projects, in infra/example/main.tf." "$usage"
      project=$argument
      ;;
  esac
done

# Without the `--`, npm keeps options for itself, and a plan would become a deployment.
[[ -z ${npm_config_plan:-}${npm_config_remove:-}${npm_config_dry_run:-} ]] || refuse "npm took that option for its own." "$usage"
[[ -n $project ]] || refuse "$usage"
[[ $project =~ ^[a-z][a-z0-9-]{4,28}[a-z0-9]$ ]] ||
  refuse "\"$project\" is not a project id, such as shop-prod. \`gcloud projects list\` shows yours."
command -v gcloud >/dev/null || refuse "gcloud is not on PATH. Install the Google Cloud CLI, then run \`gcloud auth login\`."

cd "$(dirname "$0")/.."
export CLOUDSDK_CORE_PROJECT=$project CLOUDSDK_CORE_DISABLE_PROMPTS=1
bucket=gs://$project-drover-state
deployer=drover-deployer@$project.iam.gserviceaccount.com

roles=(
  cloudfunctions.admin
  cloudscheduler.admin
  cloudtasks.admin
  datastore.owner
  eventarc.admin
  iam.roleAdmin
  iam.serviceAccountAdmin
  iam.serviceAccountUser
  logging.configWriter
  monitoring.editor
  pubsub.admin
  resourcemanager.projectIamAdmin
  run.admin
  secretmanager.admin
  serviceusage.serviceUsageAdmin
  storage.admin
)

# Bucket names are global, so only one that this project lists may be trusted with the state.
has_bucket() {
  gcloud storage buckets list --format='value(name)' | grep -Fx "${bucket#gs://}" >/dev/null
}

# IAM takes a moment to learn of a new account.
grant() {
  for pause in 5 10 20 40 ""; do
    gcloud projects add-iam-policy-binding "$project" --member="serviceAccount:$deployer" --role="roles/$1" \
      --condition=None --format=none && return
    [[ -n $pause ]] || return 1
    sleep "$pause"
  done
}

prepare() {
  echo "Preparing $project: APIs, the state bucket and $deployer"
  gcloud services enable {cloudbuild,cloudresourcemanager,iam,serviceusage,storage}.googleapis.com

  has_bucket || gcloud storage buckets create "$bucket" --uniform-bucket-level-access --public-access-prevention
  gcloud storage buckets update "$bucket" --versioning

  gcloud iam service-accounts describe "$deployer" >/dev/null 2>&1 ||
    gcloud iam service-accounts create drover-deployer --display-name="Drover: deploys it"

  local held granted=no
  held=$(gcloud projects get-iam-policy "$project" --flatten=bindings \
    --filter="bindings.members:serviceAccount:$deployer" --format='value(bindings.role)')
  for role in "${roles[@]}"; do
    grep -Fxq "roles/$role" <<<"$held" && continue
    grant "$role"
    granted=yes
  done
  if [[ $granted == yes ]]; then
    echo "Waiting a minute for the new roles to take effect"
    sleep 60
  fi
}

if ! gcloud projects describe "$project" --format=none; then
  echo "Cannot read the project $project. Check its id, and sign in with \`gcloud auth login\`." >&2
  exit 1
fi

if [[ $action == apply ]]; then
  prepare
elif ! has_bucket; then
  echo "Drover has not been deployed in $project: it has no $bucket. Nothing was changed." >&2
  exit 1
fi

gcloud builds submit . --config=cloudbuild.yaml --substitutions="_ACTION=$action" --gcs-source-staging-dir="$bucket/source"

case $action in
  apply) echo "Drover is deployed. In a minute or two, check it with: drover doctor --project $project" ;;
  destroy) echo "Drover is removed, and every group is still running. docs/deploying.md lists what is left behind." ;;
esac
