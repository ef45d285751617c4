service:
  identifier: web
  serviceDefinition:
    type: Kubernetes
    spec:
      manifests:
        - manifest: {identifier: app, type: K8sManifest, spec: {store: ./k8s}}
---
environment: {identifier: dev, type: PreProduction}
---
infrastructureDefinition:
  identifier: cluster
  environmentRef: dev
  type: KubernetesDirect
  spec: {namespace: berth-strategies, releaseName: web}
