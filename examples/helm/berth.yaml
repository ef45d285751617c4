pipeline:
  identifier: release
  variables:
    - {name: image, type: String, value: "<+input>.default(nginx:1.27-alpine-slim)"}
  stages:
    # If the step fails, HelmRollback puts the release back. That needs no YAML.
    - stage:
        identifier: web
        type: Deployment
        spec:
          service: {serviceRef: web}
          environment: {environmentRef: dev, infrastructureDefinitions: [{identifier: cluster}]}
          execution:
            steps:
              - step: {identifier: deploy, type: HelmDeploy}
---
pipeline:
  identifier: teardown
  variables:
    # values.yaml reads it, and is checked in every stage of the service.
    - {name: image, type: String, value: none}
  stages:
    - stage:
        identifier: web
        type: Deployment
        spec:
          service: {serviceRef: web}
          environment: {environmentRef: dev, infrastructureDefinitions: [{identifier: cluster}]}
          execution:
            steps:
              - step: {identifier: uninstall, type: HelmDelete}
---
service:
  identifier: web
  serviceDefinition:
    type: NativeHelm
    spec:
      manifests:
        - manifest:
            identifier: chart
            type: HelmChart
            spec:
              store: ./chart
              valuesPaths: [values.yaml]
              commandFlags: [{commandType: Install, flag: --create-namespace}]
---
infrastructureDefinition:
  identifier: cluster
  environmentRef: dev
  type: KubernetesDirect
  spec: {namespace: berth-helm-example, releaseName: web}
---
environment: {identifier: dev, type: PreProduction}
