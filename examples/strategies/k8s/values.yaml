namespace: <+infra.namespace>
image: <+pipeline.variables.image>
