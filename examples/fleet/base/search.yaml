# What every group of the service shares.
apiVersion: drover/v1
kind: Defaults
metadata: {name: search, labels: {app: search}}
spec:
  template: {from: search-base, image: projects/shop-images/global/images/search-7}
  manager:
    autoHealingPolicies: [{healthCheck: search-alive, initialDelaySec: 120}]
  rollout:
    steps: [{canary: 1}]
