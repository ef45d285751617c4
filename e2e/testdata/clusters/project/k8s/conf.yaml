{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {tier: web}}
