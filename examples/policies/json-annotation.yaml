# In the namespace that it is applied to, an annotation's JSON is the same in any key order.
apiVersion: deadband.dev/v1alpha1
kind: LoopPolicy
metadata:
  name: json-annotation
spec:
  match:
    kinds: [{ group: '', kind: ConfigMap }]
  redundant:
    action: Drop
  equivalences:
    - { paths: [/metadata/annotations/example.com~1settings], as: JSON }
