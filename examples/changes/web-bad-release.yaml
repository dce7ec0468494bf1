# ../web.yaml with an image that passes its health check but fails requests.
# In the sandbox, first give web-106 the label sandbox-error-percent: see docs/sandbox.md.
apiVersion: drover/v1
kind: Group
metadata: {name: web, project: shop-prod, location: us-central1, labels: {team: shop}}
spec:
  template:
    from: web-base
    image: projects/shop-images/global/images/web-106
  manager:
    targetSize: 6
    namedPorts: [{name: http, port: 8080}]
    autoHealingPolicies: [{healthCheck: web-alive, initialDelaySec: 120}]
  rollout:
    steps:
      - canary: 1
      - bake: 10m
      - canary: 50%
      - bake: 5m
    checks:
      - name: errors
        promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})'
        max: 0.01
