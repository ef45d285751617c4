pipeline:
  identifier: release
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: news}
          environment:
            environmentRef: dev
            infrastructureDefinitions: [{identifier: topic}]
            provisioner:
              steps:
                - step:
                    identifier: stack
                    type: CreateStack
                    spec:
                      configuration:
                        region: eu-west-1
                        stackName: berth-example
                        templateFile: {type: Remote, spec: {store: ./stack.yaml}}
                        parameterOverrides: [{name: Name, value: berth-example}]
          execution:
            steps:
              - step:
                  identifier: announce
                  type: ShellScript
                  spec:
                    environmentVariables: [{name: TOPIC, value: <+infra.variables.topic>}]
                    source: {type: Inline, spec: {script: echo "announcing on $TOPIC"}}
---
service: {identifier: news, serviceDefinition: {type: CustomDeployment, spec: {}}}
---
environment: {identifier: dev, type: PreProduction}
---
infrastructureDefinition:
  identifier: topic
  environmentRef: dev
  type: CustomDeployment
  spec: {variables: [{name: topic, value: <+provisioner.Topic>}]}
