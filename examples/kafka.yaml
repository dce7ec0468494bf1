# Three brokers in three zones, never more than one of them down.
# Before a broker goes down, Drover asks the first webhook to move its partitions away.
# The next broker waits until the second webhook says that this one has caught up.
# Each webhook answers 202 for "ask again" and 200 for "go ahead"; its host must be allowed at deployment.
# The sandbox refuses this file as it stands, since it calls only loopback: see "Webhooks" in docs/sandbox.md.
apiVersion: drover/v1
kind: Group
metadata: {name: kafka, project: shop-prod, location: us-central1, labels: {team: data}}
spec:
  manager:
    instanceTemplate: kafka-v1
    autoHealingPolicies: [{healthCheck: kafka-alive, initialDelaySec: 600}]
    # Every broker keeps the template's `data` disk and its internal address.
    statefulPolicy:
      preservedState:
        disks: {data: {autoDelete: NEVER}}
        internalIPs: {nic0: {autoDelete: NEVER}}
  instances:
    kafka-0: {minimalAction: RESTART, preservedState: {metadata: {broker-id: "0", heap: 6g}}}
    kafka-1: {minimalAction: RESTART, preservedState: {metadata: {broker-id: "1", heap: 6g}}}
    kafka-2: {minimalAction: RESTART, preservedState: {metadata: {broker-id: "2", heap: 6g}}}
  disruption:
    maxUnavailable: 1
    order: [kafka-2, kafka-1, kafka-0]
    minReady: 2m
    before: {webhook: "https://kafka-ops.example.com/drain", timeout: 15m}
    after: {webhook: "https://kafka-ops.example.com/caught-up", timeout: 30m}
  rollout:
    steps:
      - canary: 1
      - bake: 15m
    deadline: 1h
    onFailure: pause
