#!/bin/sh
# The last step of a CI pipeline: release.sh GROUP TEMPLATE BUILD_NUMBER
# The job fails only when someone has to look at the release.
set -u
group=$1 template=$2 build=$3

result=$(drover rollout start "$group" --template "$template" --sequence "$build" --wait --timeout 2h -o json)
status=$?
printf '%s\n' "$result"

# With onFailure: pause, a bad release is held too.
case $result in *'"releaseFailed": true'*)
  echo "$template is not live: it failed. See what to do: drover get $group" >&2
  exit 1
esac

case $status in
  0) echo "$template is live." ;;
  3) echo "$template is held. Drover carries on once it is released: drover rollout status $group" ;;
  4) echo "A newer build has taken over from $template." ;;
  *)
    echo "$template is not live. A timeout cancels nothing: drover rollout status $group" >&2
    exit "$status"
    ;;
esac
