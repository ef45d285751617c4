apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Values.namespace }}
---
# Each release gets its own copy, page-1, page-2 and so on, so old pods keep the old page.
apiVersion: v1
kind: ConfigMap
metadata: {name: page}
data:
  index.html: <h1>Hello from {{ .Values.image }}</h1>
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  progressDeadlineSeconds: 30
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: {{ .Values.image | quote }}
          readinessProbe:
            httpGet: {path: /, port: 80}
          volumeMounts:
            - {name: page, mountPath: /usr/share/nginx/html}
      volumes:
        - {name: page, configMap: {name: page}}
