pipeline:
  identifier: teardown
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
              - step:
                  identifier: delete
                  type: K8sDelete
                  spec:
                    deleteResources: {type: ReleaseName, spec: {deleteNamespace: true}}
