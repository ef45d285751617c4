image: <+pipeline.variables.image>
