apiVersion: apps/v1
kind: Deployment
metadata:
  name: policy-propagator-agent
spec:
  # Agents elect no leader, so two must not run at once.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      name: policy-propagator-agent
  template:
    metadata:
      labels:
        name: policy-propagator-agent
    spec:
      serviceAccountName: policy-propagator-agent
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          # No image is published. See docs/install.md.
          image: policy-propagator:0.1.0
          command: [governance-policy-propagator]
          args:
            - agent
            - --cluster=$(CLUSTER)
            - --hub-kubeconfig=/var/run/hub/kubeconfig
          env:
            - name: CLUSTER
              valueFrom:
                secretKeyRef:
                  name: policy-propagator-hub
                  key: cluster
          volumeMounts:
            - name: hub
              mountPath: /var/run/hub
              readOnly: true
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: hub
          secret:
            secretName: policy-propagator-hub
