# Sourced by deploy.sh: runs cloudbuild.yaml and follows it.

running_build=""
log_follower=""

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
    status=$(retry gcloud builds describe "$running_build" --format='value(status)')
    [[ $status =~ ^(PENDING|QUEUED|WORKING)$ ]] || break
  done
  running_build=""
  [[ $status == SUCCESS ]] || fail "The build ended with $status. Its log is above. It is safe to run this again."
}

cancel_build() {
  [[ -z $log_follower ]] || kill "$log_follower" 2>/dev/null
  [[ -z $running_build ]] || gcloud builds cancel "$running_build" --format=none
}
