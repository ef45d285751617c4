service:
  identifier: web
  serviceDefinition:
    type: Kubernetes
    spec:
      manifests:
        - manifest: {identifier: app, type: K8sManifest, spec: {store: ./k8s}}
---
environment: {identifier: qa, type: PreProduction}
