# As release a5ed64c stored it, with every field that it added.
apiVersion: deadband.dev/v1alpha1
kind: ClusterLoopPolicy
metadata:
  name: added-fields
spec:
  equivalences:
    - as: Lines
      paths:
        - /spec/free/lines
    - as: Volatile
      paths:
        - /spec/free/volatile
  growth:
    action: Allow
    after: 6
    window: 3m
  match:
    names:
      - gadget*
    users:
      - system:serviceaccount:argocd:*
  maxCooldown: 10m
  oscillation:
    action: Hold
    after: 3
    paths:
      - /spec/colour
  recreate:
    action: Warn
    after: 4
    window: 15m
  redundant:
    action: Drop
    admitOnAttempt: 3
  yields:
    - paths:
        - /spec/replicas
      users:
        - system:serviceaccount:argocd:*
status:
  conditions:
    - lastTransitionTime: 2026-12-29T15:40:31Z
      message: The policy is in force
      reason: Accepted
      status: 'True'
      type: InForce
  observedGeneration: 1
  unmatchedKinds: []
  unmatchedPaths: []
