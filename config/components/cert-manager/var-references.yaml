varReference:
  - group: cert-manager.io
    kind: Certificate
    path: spec/dnsNames
