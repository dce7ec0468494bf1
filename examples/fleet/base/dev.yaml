# Development sleeps at night, at weekends and on holidays.
apiVersion: drover/v1
kind: Defaults
extends: [search.yaml]
metadata: {project: shop-dev, labels: {env: dev}}
spec:
  manager: {targetSize: 2}
  schedules:
    - name: nights
      start: "0 19 * * MON-FRI"
      end: "0 8 * * MON-FRI"
      timeZone: Europe/Berlin
      allDay: [holidays/DE-BE, 2027-12-24..2028-01-02]
      size: 0
