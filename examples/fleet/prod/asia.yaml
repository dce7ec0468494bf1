apiVersion: drover/v1
kind: Group
extends: [../base/prod.yaml]
metadata: {location: asia-northeast1}
