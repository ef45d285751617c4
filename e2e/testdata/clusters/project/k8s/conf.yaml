{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, annotations: {harness.io/skip-versioning: "true"}}, data: {tier: web}}
