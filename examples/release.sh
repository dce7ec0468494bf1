#!/bin/sh
# The last step of a CI pipeline: release.sh GROUP RELEASE BUILD_NUMBER
# RELEASE is a link to an image, a metadata item such as app-tag=2.0.1, or a template.
# The job fails only when someone has to look at the release.
set -u
group=$1 release=$2 build=$3

case $release in
  *=*) set -- --metadata "$release" ;;
  */images/*) set -- --image "$release" ;;
  *) set -- --template "$release" ;;
esac

result=$(drover rollout start "$group" "$@" --sequence "$build" --wait --timeout 2h -o json)
status=$?
printf '%s\n' "$result"

# With onFailure: pause, a bad release is held too.
case $result in *'"releaseFailed": true'*)
  echo "$release is not live: it failed. See what to do: drover get $group" >&2
  exit 1
esac

case $status in
  0) echo "$release is live." ;;
  3) echo "$release is held. Drover carries on once it is released: drover rollout status $group" ;;
  4) echo "A newer build has taken over from $release." ;;
  *)
    echo "$release is not live. A timeout cancels nothing: drover rollout status $group" >&2
    exit "$status"
    ;;
esac
