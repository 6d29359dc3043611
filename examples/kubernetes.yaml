# Build the image from Node 24 and `npm install --global` of the package's tarball.
# Create a Secret and a PersistentVolumeClaim, both named jev-router, and a Service for port 4320.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jev-router
spec:
  # For more than one, set JEV_STORE_URL and drop the volume.
  replicas: 1
  selector:
    matchLabels: { app: jev-router }
  template:
    metadata:
      labels: { app: jev-router }
    spec:
      # Longer than SHUTDOWN_GRACE_MS, so that open streams can finish.
      terminationGracePeriodSeconds: 40
      containers:
        - name: proxy
          image: your-registry/opencode-jev-router
          command: [opencode-jev-router, serve]
          ports:
            - { name: http, containerPort: 4320 }
          env:
            - { name: JEV_HOST, value: 0.0.0.0 }
            - { name: JEV_STATE_DIR, value: /state }
          envFrom:
            # JEV_PROXY_TOKEN, JEV_API_KEY and the UPSTREAM_* variables.
            - secretRef: { name: jev-router }
          livenessProbe:
            httpGet: { path: /health, port: http }
            initialDelaySeconds: 5
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
          volumeMounts:
            - { name: state, mountPath: /state }
      volumes:
        - name: state
          persistentVolumeClaim: { claimName: jev-router }
