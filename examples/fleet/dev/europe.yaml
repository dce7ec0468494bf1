apiVersion: drover/v1
kind: Group
extends: [../base/dev.yaml]
metadata: {location: europe-west3}
