service:
  identifier: web
  serviceDefinition:
    type: NativeHelm
    spec:
      manifests:
        - manifest: {identifier: app, type: HelmChart, spec: {store: ./chart, valuesPaths: [values.yaml]}}
---
environment: {identifier: qa, type: PreProduction}
---
infrastructureDefinition:
  identifier: target
  environmentRef: qa
  type: KubernetesDirect
  spec: {namespace: "${NS}", releaseName: web}
---
pipeline:
  identifier: release
  variables:
    - {name: image, type: String, value: "<+input>.default(web:1)"}
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: web}
          environment:
            environmentRef: qa
            infrastructureDefinitions: [{identifier: target}]
          execution:
            steps:
              - step: {identifier: deploy, type: HelmDeploy, spec: {}}
              - step:
                  identifier: verify
                  type: ShellScript
                  spec:
                    source: {type: Inline, spec: {script: 'test ! -e "$OUT/script" || . "$OUT/script"'}}
