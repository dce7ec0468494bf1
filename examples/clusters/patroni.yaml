# PostgreSQL under Patroni: three nodes, patched one at a time, the primary last and only after a switchover.
# Patroni's `name` must be the VM's name. Set `synchronous_mode` and `synchronous_mode_strict`, or a failover can lose writes.
# The deployment needs `vpc_egress`, and 8008 in `vm_ports`. If Patroni's API has a password, give stepDown an `authSecret`.
apiVersion: drover/v1
kind: Group
metadata: {name: pg, project: shop-prod, location: us-central1, labels: {team: data}}
spec:
  manager:
    instanceTemplate: pg-v1
    # GET /health on port 8008, which passes while PostgreSQL runs. The delay must outlast a new replica's first copy.
    autoHealingPolicies: [{healthCheck: pg-alive, initialDelaySec: 600}]
    statefulPolicy: {preservedState: {disks: {data: {autoDelete: NEVER}}}}
  instances:
    pg-0: {preservedState: {internalIPs: {nic0: {ipAddress: {address: pg-0}}}}}
    pg-1: {preservedState: {internalIPs: {nic0: {ipAddress: {address: pg-1}}}}}
    pg-2: {preservedState: {internalIPs: {nic0: {ipAddress: {address: pg-2}}}}}
  disruption:
    maxUnavailable: 1
    minReady: 1m
    leader:
      check: {http: {port: 8008, path: /primary}}
      stepDown: {http: {port: 8008, path: /switchover, method: POST, body: '{"leader": "${instance}"}'}, timeout: 10m}
    after: {http: {port: 8008, path: "/replica?lag=16MB"}, timeout: 30m}
  rollout:
    steps:
      - canary: 1
      - bake: 5m
    # Right for a minor version. Leave it out, and so pause, if the old release cannot open the new one's files.
    onFailure: rollback
