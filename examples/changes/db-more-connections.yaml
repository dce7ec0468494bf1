# ../db.yaml with a setting that the database reads only as it starts.
apiVersion: drover/v1
kind: Group
metadata: {name: db, project: shop-prod, location: us-central1-a, labels: {team: data}}
spec:
  manager:
    instanceTemplate: db-v1
    autoHealingPolicies: [{healthCheck: db-alive, initialDelaySec: 300}]
  instances:
    db-0:
      minimalAction: RESTART
      preservedState:
        metadata: {role: primary, max-connections: "500"}
        disks: {data: {source: db-data-0, mode: READ_WRITE, autoDelete: NEVER}}
        internalIPs: {nic0: {ipAddress: {address: db-ip-0}, autoDelete: NEVER}}
    db-1:
      minimalAction: RESTART
      preservedState:
        metadata: {role: replica, max-connections: "500"}
        disks: {data: {source: db-data-1, mode: READ_WRITE, autoDelete: NEVER}}
        internalIPs: {nic0: {ipAddress: {address: db-ip-1}, autoDelete: NEVER}}
    db-2:
      minimalAction: RESTART
      preservedState:
        metadata: {role: replica, max-connections: "500"}
        disks: {data: {source: db-data-2, mode: READ_WRITE, autoDelete: NEVER}}
        internalIPs: {nic0: {ipAddress: {address: db-ip-2}, autoDelete: NEVER}}
  disruption:
    maxUnavailable: 1
    order: [db-2, db-1, db-0]
    minReady: 2m
