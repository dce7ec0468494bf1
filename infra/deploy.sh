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

source infra/deploy/common.sh
source infra/deploy/checks.sh
source infra/deploy/roles.sh
source infra/deploy/build.sh

prepare() {
  echo "Preparing $project: the state bucket, $deployer and Google's service agents"
  has_bucket || gcloud storage buckets create "$bucket" --uniform-bucket-level-access --public-access-prevention
  gcloud storage buckets update "$bucket" --versioning
  gcloud iam service-accounts describe "$deployer" >/dev/null 2>&1 ||
    gcloud iam service-accounts create drover-deployer --display-name="Drover: deploys it"
  bash infra/service-agents.sh "$project"
}

# Runs however the script ends, once it grants roles. A second Ctrl-C, or a terminal that has gone, must not
# cut it short.
finish() {
  local status=$?
  set +e
  trap '' INT TERM HUP PIPE
  cancel_build
  revoke_roles || [[ $status != 0 ]] || status=1
  exit "$status"
}

gcloud projects describe "$project" --format=none ||
  fail "Cannot read the project $project. Check its id, and sign in with \`gcloud auth login\`."
[[ $action == apply ]] || has_bucket || fail "Drover has not been deployed in $project: it has no $bucket. Nothing was changed."

gcloud services enable {cloudbuild,cloudresourcemanager,cloudtasks,firestore,iam,serviceusage,storage}.googleapis.com
refuse_running_build

other_projects=$(other_managed_projects)
refuse_locked_state
database_region=$(retry find_database_region)
check_region
[[ $action == destroy ]] || warn_of_default_account
[[ $action != apply ]] || prepare

# No earlier, since a refusal must leave the roles that an older deployer holds for good.
trap finish EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM
grant_roles
run_build

case $action in
  apply)
    echo "Drover is deployed. In a minute or two, check it with: drover doctor --project $project"
    echo "After a first deployment, try it on two small VMs: drover doctor --smoke --project $project --location ZONE"
    ;;
  destroy) echo "Drover is removed, and every group is still running. docs/deploying.md lists what is left behind." ;;
esac
