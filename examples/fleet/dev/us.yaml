apiVersion: drover/v1
kind: Group
extends: [../base/dev.yaml]
metadata: {location: us-central1}
spec: {schedules: [{name: nights, timeZone: America/Chicago, allDay: [holidays/US]}]}
