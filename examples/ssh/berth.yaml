pipeline:
  identifier: release
  variables:
    - {name: hosts, type: String, value: <+input>}
    - {name: workers, type: String, value: <+input>.default(4)}
  stages:
    - stage:
        identifier: main
        type: Deployment
        spec:
          service: {serviceRef: shop}
          environment:
            environmentRef: demo
            infrastructureDefinitions: [{identifier: machines}]
          execution:
            steps:
              - step:
                  identifier: install
                  type: Command
                  strategy:
                    repeat: {items: <+stage.output.hosts>, maxConcurrency: 1}
                  spec:
                    commandUnits:
                      - identifier: prepare
                        type: Script
                        spec:
                          source: {type: Inline, spec: {script: mkdir -p berth-example}}
                      - identifier: configure
                        type: Copy
                        spec: {sourceType: Config, destinationPath: berth-example}
                      - identifier: check
                        type: Script
                        spec:
                          workingDirectory: berth-example
                          source: {type: Harness, spec: {file: check.sh}}
            rollbackSteps:
              - step:
                  identifier: restore
                  type: Command
                  strategy:
                    repeat: {items: <+stage.output.hosts>}
                  spec:
                    commandUnits:
                      - identifier: configure
                        type: Copy
                        spec: {sourceType: Config, destinationPath: berth-example}
---
service:
  identifier: shop
  serviceDefinition:
    type: Ssh
    spec:
      configFiles:
        - configFile: {identifier: conf, spec: {store: ./shop.conf}}
---
environment:
  identifier: demo
---
infrastructureDefinition:
  identifier: machines
  environmentRef: demo
  type: Pdc
  spec:
    credentialsRef: my_key
    hosts: <+pipeline.variables.hosts>
---
secret:
  identifier: my_key
  type: SSHKey
  spec:
    auth:
      type: SSH
      spec:
        credentialType: KeyPath
        spec: {keyPath: ~/.ssh/id_ed25519}
