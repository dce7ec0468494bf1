# Production bakes each release, and takes none over the new year.
apiVersion: drover/v1
kind: Defaults
extends: [search.yaml]
metadata: {project: shop-prod, labels: {env: prod}}
spec:
  manager: {targetSize: 3}
  rollout:
    steps: [{canary: 1}, {bake: 10m}]
    checks:
      - {name: errors, promql: 'max by (instance_name) (error_ratio{instance_name=~"${instances}"})', max: 0.01}
    freeze:
      - {allDay: [2027-12-24..2028-01-02], timeZone: Europe/Berlin}
