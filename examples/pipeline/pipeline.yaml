# A release soaks in staging, then goes to one region, then to the rest.
# If it fails anywhere, every group that it moved goes back.
apiVersion: drover/v1
kind: Pipeline
metadata: {name: api, project: shop-prod}
spec:
  stages:
    - {name: staging, selector: "app=api,env=staging", wake: true, soak: 15m}
    - {name: first, groups: [shop-prod/europe-west1/api-eu], soak: 30m}
    - {name: rest, selector: "app=api,env=prod", maxParallel: 2}
