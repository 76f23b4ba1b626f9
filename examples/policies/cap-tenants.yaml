# A namespace may enforce only once it is labelled deadband.dev/enforce=true, whatever its own policies say.
apiVersion: deadband.dev/v1alpha1
kind: ClusterLoopPolicy
metadata:
  name: cap-tenants
spec:
  match:
    namespaceSelector:
      matchExpressions:
        - { key: deadband.dev/enforce, operator: NotIn, values: ['true'] }
  reportOnly: true
