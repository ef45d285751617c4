apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  annotations:
    note: {{ .Values.note | quote }}
    chart: {{ .Chart.Version | quote }}
spec:
  progressDeadlineSeconds: {{ contains "bad" .Values.image | ternary 3 120 }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: {{ .Values.image | quote }} }]
