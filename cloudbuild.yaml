# Tests, builds and applies infra/example. `npm run deploy -- PROJECT` prepares the project, lends the deployer
# its roles, then runs this.
substitutions:
  _ACTION: apply # or plan, or destroy
  _DATABASE_EXISTS: "false"

steps:
  - id: install
    name: node:24
    script: |
      #!/bin/sh -e
      npm ci --ignore-scripts

  - id: test
    name: node:24
    env: ["ACTION=${_ACTION}"]
    script: |
      #!/bin/sh -e
      # A failing test must not stand in the way of removal.
      [ "$ACTION" = destroy ] || npm test

  # After the tests, which build afresh and so remove any archive.
  - id: archive
    name: node:24
    script: |
      #!/bin/sh -e
      npm run build
      npm run archive

  - id: deploy
    name: ghcr.io/opentofu/opentofu:1.11
    dir: infra/example
    env:
      - ACTION=${_ACTION}
      - TF_VAR_project=${PROJECT_ID}
      - TF_VAR_database_exists=${_DATABASE_EXISTS}
      - TF_IN_AUTOMATION=1
      - TF_INPUT=0
    script: |
      #!/bin/sh -e
      # New APIs, service agents and grants can take seven minutes to work, and the provider seldom waits for them.
      retry() {
        for pause in 60 120 180 240 ""; do
          { "$@" 2>&1 && echo 0 >status || echo 1 >status; } | tee output
          [ "$(cat status)" != 0 ] || return 0
          # Waiting does not help a setting that the module refuses.
          if [ -z "$pause" ] || grep -Eq "condition failed|Invalid value|Error in function call" output; then return 1; fi
          echo "Trying again in $pause seconds"
          sleep "$pause"
        done
      }
      case "$ACTION" in
        plan) set -- plan ;;
        apply | destroy) set -- "$ACTION" -auto-approve ;;
        *) echo "_ACTION is $ACTION, but it must be apply, plan or destroy" >&2 && exit 2 ;;
      esac
      # This finds a mistake in the settings at once, since it needs nothing from the project.
      tofu init -backend=false
      tofu validate
      retry tofu init -backend-config="bucket=$TF_VAR_project-drover-state"
      retry tofu "$@" -lock-timeout=2m

tags: [drover]
serviceAccount: projects/${PROJECT_ID}/serviceAccounts/drover-deployer@${PROJECT_ID}.iam.gserviceaccount.com
logsBucket: gs://${PROJECT_ID}-drover-state/logs
timeout: 5400s
