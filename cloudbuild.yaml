# Tests, builds and applies infra/example. `npm run deploy -- PROJECT` makes the bucket and the account, then runs this.
substitutions:
  _ACTION: apply # or plan, or destroy

steps:
  - id: build
    name: node:24
    script: |
      #!/bin/sh -e
      npm ci
      npm run build
      npm run archive

  - id: test
    name: node:24
    env: ["ACTION=${_ACTION}"]
    script: |
      #!/bin/sh -e
      # A failing test must not stand in the way of removal.
      [ "$ACTION" = destroy ] || npm test

  - id: deploy
    name: ghcr.io/opentofu/opentofu:1.11
    dir: infra/example
    env: ["ACTION=${_ACTION}", "TF_VAR_project=${PROJECT_ID}", "TF_IN_AUTOMATION=1", "TF_INPUT=0"]
    script: |
      #!/bin/sh -e
      tofu init -backend-config="bucket=$TF_VAR_project-drover-state"
      case "$ACTION" in
        plan) tofu plan -lock-timeout=10m ;;
        destroy) tofu destroy -auto-approve -lock-timeout=10m ;;
        apply)
          # New APIs, accounts and grants take a minute or two to work, so a first apply can stop part of the way.
          tofu apply -auto-approve -lock-timeout=10m || { sleep 120 && tofu apply -auto-approve -lock-timeout=10m; } ;;
        *) echo "_ACTION is $ACTION, but it must be apply, plan or destroy" >&2 && exit 2 ;;
      esac

serviceAccount: projects/${PROJECT_ID}/serviceAccounts/drover-deployer@${PROJECT_ID}.iam.gserviceaccount.com
logsBucket: gs://${PROJECT_ID}-drover-state/logs
timeout: 5400s
