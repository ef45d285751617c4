pipeline:
  identifier: rolling
  variables:
    - {name: image, type: String, value: "<+input>.default(nginx:1.27-alpine-slim)"}
  stages:
    - stage:
        identifier: web
        type: Deployment
        spec:
          service: {serviceRef: web}
          environment: {environmentRef: dev, infrastructureDefinitions: [{identifier: cluster}]}
          execution:
            steps:
              - step: {identifier: diff, type: K8sDiff}
              - step: {identifier: roll, type: K8sRollingDeploy, spec: {pruningEnabled: true}}
