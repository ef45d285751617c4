service:
  identifier: shop
  serviceDefinition:
    type: Ssh
    spec:
      artifacts:
        primary:
          type: ArtifactoryRegistry
          spec:
            connectorRef: repository
            repository: releases
            repositoryFormat: generic
            artifactDirectory: shop
            artifactPath: shop-<+pipeline.variables.version>.bin
      configFiles:
        - configFile: {identifier: conf, spec: {store: ./conf}}
---
service: {identifier: bare, serviceDefinition: {type: Ssh}}
---
connector:
  identifier: repository
  type: Artifactory
  spec:
    artifactoryServerUrl: ${REPOSITORY}
    auth: {type: UsernamePassword, spec: {username: "${REPOSITORY_USER}", passwordRef: repository_password}}
---
environment: {identifier: prod}
---
infrastructureDefinition:
  identifier: fleet
  environmentRef: prod
  type: Pdc
  spec:
    credentialsRef: key
    hosts: ["${HOST1}", "${HOST2}", "${HOST3}"]
    connectTimeout: 1s
---
infrastructureDefinition:
  identifier: first
  environmentRef: prod
  type: Pdc
  spec: {credentialsRef: key, hosts: "${HOST1}", connectTimeout: 1s}
---
secret:
  identifier: key
  type: SSHKey
  spec:
    auth: {type: SSH, spec: {credentialType: KeyPath, spec: {userName: "${LOGIN}", keyPath: "${KEY}"}}}
---
# It fails on a host that has the file "broken", and notes in "visits" what it installed.
template:
  identifier: install
  type: Step
  spec:
    type: Command
    spec:
      commandUnits:
        - {identifier: prepare, type: Script, spec: {shell: Bash, source: {type: Inline, spec: {script: mkdir -p shop}}}}
        - {identifier: artifact, type: Copy, spec: {sourceType: Artifact, destinationPath: $HOME/shop}}
        - {identifier: config, type: Copy, spec: {sourceType: Config, destinationPath: ~/shop}}
        - identifier: start
          type: Script
          spec:
            workingDirectory: shop
            source:
              type: Inline
              spec:
                script: |
                  printf '%s ' "${ARTIFACT_FILE_NAME:-none}" >> ../visits
                  if rm ../broken 2>/dev/null; then echo 'it does not start' >&2; exit 3; fi
