# A stateless service. A new image reaches one VM, then half of them, then the rest,
# and goes back by itself if those VMs are unhealthy or serve errors.
apiVersion: drover/v1
kind: Group
metadata: {name: web, project: shop-prod, location: us-central1, labels: {team: shop}}
spec:
  template:
    from: web-base
    image: projects/shop-images/global/images/web-104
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
