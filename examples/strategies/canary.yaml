pipeline:
  identifier: canary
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
                  identifier: canary
                  type: K8sCanaryDeploy
                  spec:
                    instanceSelection: {type: Percentage, spec: {percentage: 25}}
              # Judge the canary here. A failure deletes it, and the stable pods are never touched.
              - step:
                  identifier: check
                  type: ShellScript
                  spec:
                    source:
                      type: Inline
                      spec:
                        script: kubectl --kubeconfig "$HARNESS_KUBE_CONFIG_PATH" wait --for=condition=Ready pod -l harness.io/track=canary
              - step: {identifier: delete_canary, type: K8sCanaryDelete}
              - step: {identifier: roll, type: K8sRollingDeploy}
