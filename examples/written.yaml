apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      affinity: {}
      containers:
        - name: web
          image: nginx:1.27
          env:
            - { name: MODE, value: live }
            - { name: REGION, value: eu }
          resources:
            limits: { memory: 1024Mi }
