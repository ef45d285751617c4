image: <+artifact.version>
