# Staging has no traffic to judge a release by, so only production checks the error rate.
apiVersion: drover/v1
kind: Group
metadata: {name: api-staging, project: shop-dev, location: europe-west1-b, labels: {app: api, env: staging}}
spec:
  template: {from: api-base, image: projects/shop-images/global/images/api-41}
  manager:
    targetSize: 2
    autoHealingPolicies: [{healthCheck: api-alive, initialDelaySec: 120}]
  rollout:
    steps: [{canary: 1}]
---
apiVersion: drover/v1
kind: Group
metadata: {name: api-eu, project: shop-prod, location: europe-west1, labels: {app: api, env: prod}}
spec:
  template: {from: api-base, image: projects/shop-images/global/images/api-41}
  manager:
    targetSize: 3
    autoHealingPolicies: [{healthCheck: api-alive, initialDelaySec: 120}]
  rollout:
    steps: [{canary: 1}, {bake: 10m}]
    checks:
      - {name: errors, promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})', max: 0.01}
---
apiVersion: drover/v1
kind: Group
metadata: {name: api-us, project: shop-prod, location: us-central1, labels: {app: api, env: prod}}
spec:
  template: {from: api-base, image: projects/shop-images/global/images/api-41}
  manager:
    targetSize: 3
    autoHealingPolicies: [{healthCheck: api-alive, initialDelaySec: 120}]
  rollout:
    steps: [{canary: 1}, {bake: 10m}]
    checks:
      - {name: errors, promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})', max: 0.01}
