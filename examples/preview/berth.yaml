pipeline:
  identifier: preview
  variables:
    - {name: pr, type: Number, value: <+input>}
    - {name: image, type: String, value: "<+input>.default(nginx:1.27-alpine-slim)"}
  stages:
    - stage:
        identifier: web
        type: Deployment
        spec:
          service: {serviceRef: web}
          environment:
            environmentRef: preview
            infrastructureDefinitions: [{identifier: cluster}]
            provisioner:
              # Each push starts the three days anew.
              ttl: 3d
              steps:
                - step:
                    identifier: provision
                    type: TerraformApply
                    spec:
                      provisionerIdentifier: preview
                      configuration:
                        type: Inline
                        spec:
                          configFiles: {store: ./infra}
                          workspace: pr-<+pipeline.variables.pr>
          execution:
            steps:
              - step: {identifier: deploy, type: K8sRollingDeploy}
---
infrastructureDefinition:
  identifier: cluster
  environmentRef: preview
  type: KubernetesDirect
  spec: {namespace: <+provisioner.namespace>, releaseName: web}
---
service:
  identifier: web
  serviceDefinition:
    type: Kubernetes
    spec:
      artifacts:
        primary: {type: CustomArtifact, spec: {version: <+pipeline.variables.image>}}
      manifests:
        - manifest: {identifier: app, type: K8sManifest, spec: {store: ./k8s, valuesPaths: [values.yaml]}}
---
environment: {identifier: preview, type: PreProduction}
