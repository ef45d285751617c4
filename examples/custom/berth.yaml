pipeline:
  identifier: release
  variables:
    - {name: version, type: String, value: <+input>.default(1.0)}
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: firmware}
          environment:
            environmentRef: demo
            infrastructureDefinitions: [{identifier: north}]
          execution:
            steps:
              - step: {identifier: list, type: FetchInstanceScript}
              - step:
                  identifier: flash
                  type: ShellScript
                  strategy:
                    repeat: {items: <+stage.output.hosts>, maxConcurrency: 1}
                  spec:
                    source:
                      type: Inline
                      spec:
                        script: |
                          mkdir -p ~/.cache/berth-kiosks
                          echo '<+artifact.version>' > ~/.cache/berth-kiosks/<+instance.name>
                          echo 'Flashed <+instance.name>, a <+instance.host.properties.model>'
                          test '<+artifact.version>' != bad
            rollbackSteps:
              - step:
                  identifier: restore
                  type: ShellScript
                  when: {condition: <+rollbackArtifact.version> != null}
                  strategy:
                    repeat: {items: <+stage.output.hosts>}
                  spec:
                    source:
                      type: Inline
                      spec:
                        script: |
                          echo '<+rollbackArtifact.version>' > ~/.cache/berth-kiosks/<+instance.name>
                          echo 'Put back <+rollbackArtifact.version> on <+instance.name>'
---
service:
  identifier: firmware
  serviceDefinition:
    type: CustomDeployment
    spec:
      artifacts:
        primary:
          type: CustomArtifact
          spec: {version: <+pipeline.variables.version>}
---
environment:
  identifier: demo
---
infrastructureDefinition:
  identifier: north
  environmentRef: demo
  type: CustomDeployment
  spec:
    customDeploymentRef: {templateRef: kiosks, versionLabel: v1}
    variables:
      - {name: site, value: north}
