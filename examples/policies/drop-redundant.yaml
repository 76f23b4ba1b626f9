# Drops writes that mean nothing, everywhere. `npm start` runs with this.
apiVersion: deadband.dev/v1alpha1
kind: ClusterLoopPolicy
metadata:
  name: drop-redundant
spec:
  redundant:
    action: Drop
