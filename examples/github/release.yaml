# Releases each merge through a pipeline. It signs in with GitHub's own token, so there is no key to store.
name: Release
on:
  push:
    branches: [main]
permissions:
  contents: read
  id-token: write
jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install drover
        env:
          SOURCE: ${{ vars.DROVER_SOURCE }}
        run: |
          npm install --prefix "$RUNNER_TEMP/drover" "$SOURCE"
          echo "$RUNNER_TEMP/drover/node_modules/.bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v4
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.RELEASE_SERVICE_ACCOUNT }}
      - name: Release
        run: |
          status=0
          result=$(drover release start shop-prod/api --metadata "app-tag=$GITHUB_SHA" \
            --sequence "$GITHUB_RUN_NUMBER" --wait --timeout 4h -o json) || status=$?
          echo "$result"
          # A bad release can be held too, and so is one that came after it. Both wait for a person.
          case $result in *'"releaseFailed": true'* | *'"reason": "AwaitingResume"'*) exit 1 ;; esac
          case $status in
            3) echo "The release is held, and Drover carries on when it can." ;;
            4) echo "A newer build has taken over." ;;
            *) exit "$status" ;;
          esac
