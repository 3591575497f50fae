apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutsnapshots.policy-propagator.io
spec:
  group: policy-propagator.io
  scope: Namespaced
  names:
    kind: RolloutSnapshot
    listKind: RolloutSnapshotList
    plural: rolloutsnapshots
    singular: rolloutsnapshot
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: >-
            A part of what clusters had before a PolicyRollout's latest revision, kept for a rollback. Only the
            operator writes it.
          type: object
          required: [data]
          properties:
            apiVersion:
              description: The group and version of this object.
              type: string
            kind:
              description: Always RolloutSnapshot.
              type: string
            metadata:
              type: object
            data:
              description: A part of one compressed and encrypted text.
              type: string
