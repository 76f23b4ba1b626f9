# As release 0.1.0 stored it, with every field that it had.
apiVersion: deadband.dev/v1alpha1
kind: LoopPolicy
metadata:
  name: every-field
  namespace: shop
spec:
  churn:
    action: Hold
    after: 10
    paths:
      - /status
    window: 1m30s
  cooldown: 90s
  equivalences:
    - as: EmptyIsAbsent
      paths:
        - /spec/free/emptyisabsent
    - as: Unordered
      paths:
        - /spec/free/unordered
    - as: Quantity
      paths:
        - /spec/free/quantity
    - as: Duration
      paths:
        - /spec/free/duration
    - as: JSON
      paths:
        - /spec/free/json
  exempt:
    groups:
      - on-call
    paths:
      - /spec/replicas
      - /spec/dial
    users:
      - system:serviceaccount:backup:*
  match:
    kinds:
      - group: example.com
        kind: Widget
      - group: example.com
        kind: Sprocket
    names:
      - sub*
    namespaceSelector:
      matchExpressions:
        - key: tier
          operator: In
          values:
            - web
        - key: stage
          operator: NotIn
          values:
            - test
        - key: team
          operator: Exists
        - key: legacy
          operator: DoesNotExist
      matchLabels:
        team: shop
    selector:
      matchExpressions:
        - key: tier
          operator: In
          values:
            - web
        - key: stage
          operator: NotIn
          values:
            - test
        - key: app
          operator: Exists
        - key: legacy
          operator: DoesNotExist
      matchLabels:
        app: shop
  oscillation:
    action: Hold
    after: 4
    paths:
      - /spec
    window: 3m
  overwrite:
    action: Deny
    paths:
      - /metadata/labels
    window: 45s
  redundant:
    action: Drop
    admitOnAttempt: 4
    mixedWrites: Trim
  reportOnly: false
  wasted:
    action: Throttle
    after: 30
    window: 1h
status:
  conditions:
    - lastTransitionTime: 2026-12-26T07:02:58Z
      message: No schema has Sprocket.example.com, /spec/dial
      reason: PartlyUnmatched
      status: 'True'
      type: InForce
  observedGeneration: 1
  unmatchedKinds:
    - Sprocket.example.com
  unmatchedPaths:
    - /spec/dial
