resources: [../base, namespace.yaml]
replicas: [{name: web, count: 2}]
