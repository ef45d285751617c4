template:
  identifier: kiosks
  versionLabel: v1
  type: CustomDeployment
  spec:
    infrastructure:
      variables:
        - {name: site, value: <+input>}
      fetchInstancesScript:
        store:
          type: Inline
          spec:
            # A real script would ask an inventory.
            content: |
              cat > "$INSTANCE_OUTPUT_PATH" <<JSON
              {"devices": [
                {"id": "<+infra.variables.site>-1", "hardware": {"model": "K20"}},
                {"id": "<+infra.variables.site>-2", "hardware": {"model": "K30"}}
              ]}
              JSON
      instancesListPath: devices
      instanceAttributes:
        - {name: instancename, jsonPath: id}
        - {name: model, jsonPath: hardware.model}
