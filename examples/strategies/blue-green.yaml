pipeline:
  identifier: blue_green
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
              - step: {identifier: stage, type: K8sBlueGreenDeploy, spec: {pruningEnabled: true}}
              - step:
                  identifier: consent
                  type: HarnessApproval
                  spec:
                    approvalMessage: Try the Service <+execution.steps.stage.output.stageServiceName>. Give it the traffic?
              - step: {identifier: swap, type: K8sBGSwapServices}
              - step: {identifier: scale_down, type: K8sBlueGreenStageScaleDown}
