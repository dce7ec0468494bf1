apiVersion: drover/v1
kind: Group
extends: [../base/dev.yaml]
metadata: {location: asia-northeast1}
spec: {schedules: [{name: nights, timeZone: Asia/Tokyo, allDay: [holidays/JP]}]}
