service:
  identifier: web
  serviceDefinition:
    type: Kubernetes
    spec:
      manifests:
        - manifest:
            identifier: app
            type: Kustomize
            spec:
              store: ./app
              overlayConfiguration: {kustomizeYamlFolderPath: <+env.identifier>}
              # Expressions are evaluated in patches, and only there.
              patchesPaths: [image.yaml]
---
environment: {identifier: qa, type: PreProduction}
---
infrastructureDefinition:
  identifier: cluster
  environmentRef: qa
  type: KubernetesDirect
  spec: {namespace: berth-kustomize, releaseName: web}
---
pipeline:
  identifier: release
  variables:
    - {name: image, type: String, value: "<+input>.default(nginx:1.27-alpine-slim)"}
  stages:
    - stage:
        identifier: web
        type: Deployment
        spec:
          service: {serviceRef: web}
          environment: {environmentRef: qa, infrastructureDefinitions: [{identifier: cluster}]}
          execution:
            steps:
              - step: {identifier: roll, type: K8sRollingDeploy}
