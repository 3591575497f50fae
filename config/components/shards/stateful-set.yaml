- { op: replace, path: /kind, value: StatefulSet }
# These two must agree, and rbac.yaml must name each Lease.
- { op: replace, path: /spec/replicas, value: 3 }
- { op: add, path: /spec/template/spec/containers/0/args/-, value: --shards=3 }
- { op: add, path: /spec/template/spec/containers/0/args/-, value: --shard=$(SHARD) }
# No shard needs another's address, so there is no Service of this name.
- { op: add, path: /spec/serviceName, value: governance-policy-propagator }
- { op: add, path: /spec/podManagementPolicy, value: Parallel }
- { op: add, path: /spec/persistentVolumeClaimRetentionPolicy, value: { whenDeleted: Retain } }
