image: <+pipeline.variables.image>
database: <+provisioner.database>
password: <+provisioner.password>
