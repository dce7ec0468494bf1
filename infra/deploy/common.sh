# Sourced by deploy.sh and service-agents.sh.

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# A new API, account or grant can take seven minutes to work.
retry() {
  local pause
  for pause in 5 10 20 40 60 120 180; do
    "$@" && return
    echo "Trying again in $pause seconds" >&2
    sleep "$pause"
  done
  "$@"
}

# The roles of service account $2 in project $1, one on each line.
roles_of() {
  gcloud projects get-iam-policy "$1" --flatten=bindings --filter="bindings.members:serviceAccount:$2" \
    --format='value(bindings.role)' | sort -u
}
