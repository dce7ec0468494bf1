# Development is woken for the release. Production follows, one region first.
apiVersion: drover/v1
kind: Pipeline
metadata: {name: search, project: shop-prod}
spec:
  stages:
    - {name: dev, selector: "app=search,env=dev", wake: true, maxParallel: 3, soak: 10m}
    - {name: first, groups: [shop-prod/europe-west3/search], soak: 20m}
    - {name: rest, selector: "app=search,env=prod", maxParallel: 2}
