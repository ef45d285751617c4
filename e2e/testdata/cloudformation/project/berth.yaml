pipeline:
  identifier: release
  variables:
    - {name: size, value: <+input>.default(small)}
    - {name: fault, value: <+input>.default(none)}
    - {name: check, value: <+input>.default(true)}
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: shop}
          environment:
            environmentRef: dev
            infrastructureDefinitions: [{identifier: site}]
            provisioner:
              steps:
                - step:
                    identifier: create
                    type: CreateStack
                    spec:
                      provisionerIdentifier: net
                      # guards
                      configuration:
                        connectorRef: aws
                        region: eu-west-1
                        stackName: shop
                        # settings
                        templateFile: {type: Remote, spec: {store: ./stack.yaml}}
                        parameters: [{identifier: common, store: ./parameters.json}]
                        parameterOverrides:
                          - {name: Size, value: <+pipeline.variables.size>}
                          - {name: Fault, value: <+pipeline.variables.fault>}
                          # overrides
                # afterwards
          execution:
            steps:
              - step:
                  identifier: deploy
                  type: ShellScript
                  spec: {source: {type: Inline, spec: {script: 'echo <+infra.variables.site>-${cloudformation.Size} >> "$OUT/trace"; <+pipeline.variables.check>'}}}
---
pipeline:
  identifier: remove
  stages:
    - stage:
        identifier: main
        type: Custom
        spec: {execution: {steps: [{step: {identifier: delete, type: DeleteStack, spec: {configuration: {type: Inherited, spec: {provisionerIdentifier: net}}}}}]}}
---
connector:
  identifier: aws
  type: Aws
  spec:
    credential:
      type: ManualConfig
      spec: {accessKey: AKIAFIRST, secretKeyRef: aws_secret}
      # role
---
service: {identifier: shop, serviceDefinition: {type: CustomDeployment, spec: {}}}
---
environment: {identifier: dev}
---
infrastructureDefinition: {identifier: site, environmentRef: dev, type: CustomDeployment, spec: {variables: [{name: site, value: <+provisioner.Site>}]}}
