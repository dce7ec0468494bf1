apiVersion: drover/v1
kind: Group
extends: [../base/prod.yaml]
metadata: {location: us-central1}
spec: {manager: {targetSize: 6}}
