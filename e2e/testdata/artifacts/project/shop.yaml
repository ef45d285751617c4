service:
  identifier: shop
  serviceDefinition:
    type: CustomDeployment
    spec:
      artifacts:
        primary:
          type: DockerRegistry
          spec:
            connectorRef: registry
            imagePath: acme/shop
            tag: "1.9"
            digest: ""
        sidecars:
          - sidecar: {identifier: proxy, type: DockerRegistry, spec: {connectorRef: '<+"regis" + "try">', imagePath: acme/proxy, tag: stable}}
---
connector:
  identifier: registry
  type: DockerRegistry
  spec: {dockerRegistryUrl: "http://${REGISTRY}/v2/", auth: {type: UsernamePassword, spec: {username: ci, passwordRef: password}}}
---
environment: {identifier: qa}
---
infrastructureDefinition: {identifier: rack, environmentRef: qa, type: CustomDeployment, spec: {}}
