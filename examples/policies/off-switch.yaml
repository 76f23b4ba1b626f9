# Turns all enforcement off. Findings are still reported.
apiVersion: deadband.dev/v1alpha1
kind: ClusterLoopPolicy
metadata:
  name: off-switch
spec:
  reportOnly: true
