apiVersion: apps/v1
kind: Deployment
metadata:
  name: policy-propagator-agent
spec:
  replicas: 1
  # The pod that this replaces may have run without --leader-elect, and the two must not overlap.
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
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8383
            - --leader-elect
          ports:
            - name: http
              containerPort: 8383
            - name: probes
              containerPort: 8081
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
          # No CPU limit: a throttled leader may lose its Lease.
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
