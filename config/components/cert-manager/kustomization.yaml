apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificate.yaml
patches:
  - path: mount-certificate.yaml
  - path: inject-authority.yaml
# Kustomize calls vars deprecated, but only they are filled in after an overlay has set its namespace.
# Replacements would run before that, and leave the certificate naming the wrong Service.
vars:
  - name: PROPAGATOR_NAMESPACE
    objref:
      apiVersion: v1
      kind: Service
      name: propagator-webhook-service
    fieldref:
      fieldPath: metadata.namespace
configurations:
  - var-references.yaml
