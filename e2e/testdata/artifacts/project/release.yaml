pipeline:
  identifier: release
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: shop}
          environment: {environmentRef: qa, infrastructureDefinitions: [{identifier: rack}]}
          execution:
            steps:
              - step: {identifier: deploy, type: ShellScript, spec: {source: {type: Harness, spec: {file: deploy.sh}}}}
