apiVersion: drover/v1
kind: Group
extends: [../base/prod.yaml]
metadata: {location: europe-west3}
