# Sourced by deploy.sh: what it reads, and refuses, before it makes anything.

# Bucket names are global, so only one that this project lists may be trusted with the state.
has_bucket() {
  gcloud storage buckets list --format='value(name)' | grep -Fx "${bucket#gs://}" >/dev/null
}

# Prints nothing if there is no such file.
read_state_file() {
  if has_bucket; then gcloud storage cat "$bucket/state/$1" 2>/dev/null || true; fi
}

# The module block on one line, without its comments.
read_settings() {
  sed -n '/^module "drover"/,/^}/p' infra/example/main.tf | sed -E 's,(^|[[:space:]])(#|//).*,,' | tr '\n' ' '
}

# Those in the settings, and those that still hold Drover's role and so are about to lose it.
other_managed_projects() {
  {
    read_settings | grep -oE '[[:space:]]managed_projects *= *\[[^]]*' | grep -oE '"[a-z0-9][a-z0-9.:-]+"' | tr -d '"' || true
    read_state_file default.tfstate | grep -oE 'projects/[a-z0-9.:-]+/roles/drover_' | cut -d/ -f2 || true
  } | sort -u | grep -Fxv "$project" || true
}

# Not with --filter, about which gcloud warns when the project has no database.
find_database_region() {
  gcloud firestore databases list --format='value(name,locationId)' | sed -n 's,.*/databases/drover[[:space:]],,p'
}

# The module stops at both mistakes too, but only after the build and its tests.
check_region() {
  local region regions
  region=$(read_settings | grep -oE '[[:space:]]region *= *"[a-z0-9-]+"' | cut -d'"' -f2) || return 0
  [[ -z $database_region || $database_region == "$region" ]] ||
    fail "Drover's database is in $database_region and cannot move to $region." \
      "Set region back in infra/example/main.tf, or see \"Changing region\" in docs/deploying.md."
  [[ $action != destroy ]] || return 0

  regions=$(retry gcloud tasks locations list --format='value(locationId)')
  grep -Fxq "$region" <<<"$regions" ||
    fail "Drover needs Cloud Tasks, which is not in $region. Groups can be anywhere." \
      "Set region in infra/example/main.tf to one of: ${regions//$'\n'/ }"
}

# Whichever of two deployments ended first would take the roles from under the other.
refuse_running_build() {
  local running
  running=$(retry gcloud builds list --ongoing --filter=tags=drover --format='value(id)')
  [[ -z $running ]] || fail "Another deployment is running. Wait for it, or run: gcloud builds cancel $running --project $project"
}

refuse_locked_state() {
  [[ -z $(read_state_file default.tflock) ]] ||
    fail "OpenTofu's state is locked, as a cancelled build can leave it. If nobody is running OpenTofu by hand, run:" \
      "  gcloud storage rm $bucket/state/default.tflock"
}

warn_of_default_account() {
  local account
  account=$(read_state_file default.tfstate | grep -oE '[0-9]+-compute@developer\.gserviceaccount\.com' | sort -u) || return 0
  [[ $(read_settings) == *-compute@developer* ]] ||
    echo "Warning: these settings take $account out of vm_service_accounts." \
      "If a template runs as it, press Ctrl-C and list it in infra/example/main.tf." >&2
}
