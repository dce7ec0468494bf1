# Posts the plan on a pull request, and applies on merge. The account that plans can only read.
name: Groups
on:
  pull_request:
    paths: ["groups/**"]
  push:
    branches: [main]
    paths: ["groups/**"]
permissions: {}
env:
  DROVER_PROJECT: ${{ vars.DROVER_PROJECT }}
  SOURCE: ${{ vars.DROVER_SOURCE }}
jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install drover
        run: |
          npm install --prefix "$RUNNER_TEMP/drover" "$SOURCE"
          echo "$RUNNER_TEMP/drover/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v4
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.PLAN_SERVICE_ACCOUNT }}
      - name: Plan
        id: plan
        run: drover plan -R -f groups -o markdown > "$RUNNER_TEMP/plan.md"
      - name: Comment
        # A plan that is refused says why, so it is posted too.
        if: ${{ !cancelled() && steps.plan.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/plan.md"
  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 300
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install drover
        run: |
          npm install --prefix "$RUNNER_TEMP/drover" "$SOURCE"
          echo "$RUNNER_TEMP/drover/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v4
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.APPLY_SERVICE_ACCOUNT }}
      - name: Apply
        env:
          IS_HOTFIX: ${{ startsWith(github.event.head_commit.message, 'Hotfix:') }}
        run: |
          flags=(--sequence "$GITHUB_RUN_NUMBER" --sequence-name groups --note "commit $GITHUB_SHA")
          if [ "$IS_HOTFIX" = true ]; then flags+=(--ignore-freeze); fi
          status=0
          result=$(drover apply -R -f groups "${flags[@]}" --wait --timeout 4h -o json) || status=$?
          echo "$result"
          case $result in *'"releaseFailed": true'*) exit 1 ;; esac
          case $status in
            3) echo "A change is held, and Drover carries on when it can." ;;
            4) echo "A newer build has taken over." ;;
            *) exit "$status" ;;
          esac
