apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {login: "{{.Values.release}}:{{.Values.password}}"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  revisionHistoryLimit: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "web:{{.Values.release}}", envFrom: [{secretRef: {name: web}}]}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
