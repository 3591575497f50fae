apiVersion: apps/v1
kind: Deployment
metadata:
  name: governance-policy-propagator
spec:
  replicas: 1
  # A selector cannot be changed. This is the Go propagator's, so that the manifest applies over its Deployment.
  selector:
    matchLabels:
      name: governance-policy-propagator
      webhook-origin: governance-policy-propagator
  template:
    metadata:
      labels:
        name: governance-policy-propagator
        webhook-origin: governance-policy-propagator
    spec:
      serviceAccountName: governance-policy-propagator
      # The operator allows itself 30 seconds to stop.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: governance-policy-propagator
          # No image is published. See docs/install.md.
          image: policy-propagator:0.1.0
          command: [governance-policy-propagator]
          args:
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8383
            - --leader-elect
            - --compliance-history-api-host=0.0.0.0
          ports:
            - name: http
              containerPort: 8383
            - name: webhook-http
              containerPort: 9443
            - name: compliance-api
              containerPort: 8384
            - name: probes
              containerPort: 8081
          startupProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 5
            timeoutSeconds: 5
          # From the measurements in docs/performance.md. No CPU limit: a throttled leader may lose its Lease.
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
