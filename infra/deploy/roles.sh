# Sourced by deploy.sh. The deployer's roles are as strong as Owner, and any Editor can act as it, so it holds them
# only while it deploys.

roles_in_managed_projects=(
  iam.roleAdmin
  iam.serviceAccountAdmin
  logging.configWriter
  resourcemanager.projectIamAdmin
  secretmanager.admin
)

roles_in_own_project=(
  "${roles_in_managed_projects[@]}"
  cloudfunctions.admin
  cloudscheduler.admin
  cloudtasks.admin
  datastore.owner
  eventarc.admin
  iam.serviceAccountUser
  monitoring.editor
  pubsub.admin
  run.admin
  serviceusage.serviceUsageAdmin
  storage.admin
)

# Each grant also expires by itself, in case this machine dies. That is after the build's timeout.
grant_roles() {
  local expiry condition id role
  # The time in a zone two hours ahead is the only date arithmetic that Linux and macOS share.
  expiry=$(TZ=UTC-2 date +%Y-%m-%dT%H:%M:%SZ)
  condition="title=Drover deployment,expression=request.time < timestamp(\"$expiry\")"
  grant() {
    gcloud projects add-iam-policy-binding "$1" --member="serviceAccount:$deployer" --role="roles/$2" \
      --condition="$condition" --format=none
  }

  echo "Granting $deployer its roles, until this command ends"
  for role in "${roles_in_own_project[@]}"; do retry grant "$project" "$role"; done
  for id in $other_projects; do
    for role in "${roles_in_managed_projects[@]}"; do
      grant "$id" "$role" && continue
      echo "Warning: could not grant roles in $id. Its owner must: see \"Other projects\" in docs/deploying.md." >&2
      break
    done
  done
}

# Takes every role that the deployer has, whoever granted it. Fails if one is known to be left.
revoke_roles() {
  local id status=0
  # The build may have met a project that the settings did not spell out.
  for id in "$project" $(printf '%s\n' $other_projects $(other_managed_projects) | sort -u); do
    revoke_roles_in "$id" || status=1
  done
  return "$status"
}

revoke_roles_in() {
  local id=$1 held role pause
  for pause in 0 5 20; do
    sleep "$pause"
    held=$(roles_of "$id" "$deployer") || { held=unknown && continue; }
    [[ -n $held ]] || return 0
    for role in $held; do
      gcloud projects remove-iam-policy-binding "$id" --member="serviceAccount:$deployer" --role="$role" --all --format=none
    done
  done
  held=$(roles_of "$id" "$deployer") || held=unknown
  [[ -n $held ]] || return 0

  echo "$deployer may still hold roles in $id. Those that this command granted expire within two hours." \
    "Have an owner of $id remove them all: see \"Other projects\" in docs/deploying.md." >&2
  # Someone who may not even read another project's policy has granted nothing there.
  [[ $held == unknown && $id != "$project" ]]
}
