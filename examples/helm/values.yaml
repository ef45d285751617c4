image: <+pipeline.variables.image>
replicas: 2
