# etcd: five members, patched one at a time, the leader last.
# There is no stepDown, because etcd hands over by itself when it is asked to stop.
# The deployment needs `vpc_egress`, and 2379 in `vm_ports`. If that port has TLS, call the one in --listen-metrics-urls.
apiVersion: drover/v1
kind: Group
metadata: {name: etcd, project: shop-prod, location: us-central1, labels: {team: data}}
spec:
  manager:
    instanceTemplate: etcd-v1
    # GET /version on port 2379. Not /health: without a quorum that fails everywhere, and Compute would recreate all five.
    autoHealingPolicies: [{healthCheck: etcd-alive, initialDelaySec: 600}]
    statefulPolicy: {preservedState: {disks: {data: {autoDelete: NEVER}}}}
  instances:
    etcd-0: {preservedState: {internalIPs: {nic0: {ipAddress: {address: etcd-0}}}}}
    etcd-1: {preservedState: {internalIPs: {nic0: {ipAddress: {address: etcd-1}}}}}
    etcd-2: {preservedState: {internalIPs: {nic0: {ipAddress: {address: etcd-2}}}}}
    etcd-3: {preservedState: {internalIPs: {nic0: {ipAddress: {address: etcd-3}}}}}
    etcd-4: {preservedState: {internalIPs: {nic0: {ipAddress: {address: etcd-4}}}}}
  disruption:
    maxUnavailable: 1
    minReady: 1m
    leader:
      check: {http: {port: 2379, path: /metrics, contains: "etcd_server_is_leader 1"}}
    # Passes once the member has served a read through the quorum, and so has caught up.
    after: {http: {port: 2379, path: /health}, timeout: 30m}
  rollout:
    steps:
      - canary: 1
      - bake: 5m
    # Right for a patch release. Leave it out, and so pause, if the old release cannot open the new one's files.
    onFailure: rollback
