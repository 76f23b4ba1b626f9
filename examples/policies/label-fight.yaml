# In the namespace that it is applied to, slows fights over a label. Argo CD wins any that it is in.
apiVersion: deadband.dev/v1alpha1
kind: LoopPolicy
metadata:
  name: label-fight
spec:
  overwrite:
    action: Deny
    window: 30s
  exempt:
    users: ['system:serviceaccount:argocd:*']
