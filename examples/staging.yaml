# Test machines that are stopped outside working hours, weekends included. They keep their disks.
apiVersion: drover/v1
kind: Group
metadata: {name: staging, project: shop-dev, location: us-central1-a, labels: {team: shop}}
spec:
  manager:
    instanceTemplate: staging-v1
    targetSize: 2
  instances:
    staging-app:
      preservedState:
        disks: {data: {source: staging-app-data, mode: READ_WRITE, autoDelete: NEVER}}
    staging-db:
      preservedState:
        disks: {data: {source: staging-db-data, mode: READ_WRITE, autoDelete: NEVER}}
  disruption:
    maxUnavailable: 2
  schedules:
    - name: nights
      start: "0 19 * * MON-FRI"
      end: "0 8 * * MON-FRI"
      timeZone: UTC
      standby: stop
