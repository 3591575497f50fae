# A patch, not a resource: what a scheduler would decide for the Placement in placement.yaml.
status:
  decisions:
    - { clusterName: dublin, reason: '' }
    - { clusterName: singapore, reason: '' }
    - { clusterName: toronto, reason: '' }
