apiVersion: apps/v1
kind: Deployment
metadata:
  name: sre-worker
  labels: &labels
    app.kubernetes.io/name: sre
    app.kubernetes.io/component: worker
spec:
  replicas: 1
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # A Service named sre-metrics would otherwise set SRE_METRICS_PORT, which is an option.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: sre-stream
          args: [worker, --log-format, json, --state-dir, /var/lib/sre]
          envFrom:
            - configMapRef: { name: sre-options }
            - secretRef: { name: sre-credentials }
          ports:
            - { name: metrics, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            - { name: state, mountPath: /var/lib/sre }
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: 256Mi }
        # Events that wait for late labels. It is a cache, which Kafka fills again.
        - name: state
          emptyDir: { sizeLimit: 20Gi }
