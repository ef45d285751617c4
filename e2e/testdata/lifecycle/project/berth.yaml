pipeline:
  identifier: release
  variables:
    - {name: image, value: <+input>.default(web:1)}
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: web}
          environment:
            environmentRef: dev
            infrastructureDefinitions: [{identifier: cluster}]
            provisioner:
              steps:
                - step:
                    identifier: apply
                    type: TerraformApply
                    spec: {provisionerIdentifier: net, configuration: {type: Inline, spec: {configFiles: {store: ./infra}}}}
          execution:
            steps:
              - step: {identifier: roll, type: K8sRollingDeploy}
              - step: {identifier: smoke, type: ShellScript, spec: {source: {type: Inline, spec: {script: echo smoke >> "$OUT/trace"}}}}
              - step:
                  identifier: migrate
                  type: ShellScript
                  when: {condition: <+pipeline.sequenceId> == 99}
                  spec: {source: {type: Inline, spec: {script: echo migrate >> "$OUT/trace"}}}
              - step:
                  identifier: never
                  type: ShellScript
                  when: {condition: <+pipeline.variables.image> == "none"}
                  spec: {source: {type: Inline, spec: {script: echo never >> "$OUT/trace"}}}
---
infrastructureDefinition: {identifier: cluster, environmentRef: dev, type: KubernetesDirect, spec: {namespace: <+provisioner.namespace>, releaseName: web}}
---
service:
  identifier: web
  serviceDefinition:
    type: Kubernetes
    spec:
      manifests: [{manifest: {identifier: app, type: K8sManifest, spec: {store: ./k8s, valuesPaths: [values.yaml]}}}]
---
environment: {identifier: dev}
