# Sourced by deploy.sh: runs cloudbuild.yaml and follows it.

running_build=""
log_follower=""

is_ongoing() {
  [[ $1 =~ ^(PENDING|QUEUED|WORKING)$ ]]
}

build_status() {
  gcloud builds describe "$running_build" --format='value(status)'
}

run_build() {
  local database_exists=false status
  [[ -z $database_region || $action == destroy ]] || database_exists=true

  echo "Waiting a minute for the roles to take effect"
  sleep 60
  # With --async, a failure means that the build was not accepted, so trying again never repeats one that failed.
  running_build=$(retry gcloud builds submit . --async --config=cloudbuild.yaml --gcs-source-staging-dir="$bucket/source" \
    --substitutions="_ACTION=$action,_DATABASE_EXISTS=$database_exists" --format='value(id)')

  # A broken log stream is not the end of the build, which still needs its roles.
  while :; do
    # In the background, since bash holds a signal until a foreground command ends.
    gcloud builds log "$running_build" --stream &
    log_follower=$!
    wait "$log_follower" || sleep 10
    log_follower=""
    status=$(retry build_status)
    is_ongoing "$status" || break
  done
  running_build=""
  [[ $status == SUCCESS ]] || fail "The build ended with $status. Its log is above. It is safe to run this again."
}

# gcloud dies of a second Ctrl-C even while this script ignores it, so only the build's status is believed.
cancel_build() {
  local pause status
  [[ -z $log_follower ]] || kill "$log_follower" 2>/dev/null
  [[ -n $running_build ]] || return 0

  echo "Cancelling the build and taking the roles back" >&2
  for pause in 0 2 5 10 15 30; do
    sleep "$pause"
    gcloud builds cancel "$running_build" --format=none
    if status=$(build_status) && ! is_ongoing "$status"; then return 0; fi
  done
  printf '%s\n' "The build may still be running, and is about to lose its roles. Cancel it with:" \
    "  gcloud builds cancel $running_build --project $project" >&2
}
