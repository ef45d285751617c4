image: nginx
replicas: 1
