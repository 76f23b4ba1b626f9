# As release a5ed64c stored it.
action: Drop
apiVersion: deadband.dev/v1alpha1
bytesPerMinute: 0
examples:
  - Widget shop/gadget-contested
  - Widget shop/gadget
kind: CulpritReport
kinds:
  - Widget
lastSeen: 2026-12-29T15:40:33Z
likelyFix: Compare parsed values, not their text (Quantity.Cmp, equality.Semantic.DeepEqual).
metadata:
  labels:
    deadband.dev/kind: Widget
    deadband.dev/rule: redundant
    deadband.dev/writer: argocd.argocd-application-controller
  name: p5-argocd-argocd-application-controller-c1939da07f
namespaces: 1
objects: 2
opponents:
  - manager: painter
    user: system:serviceaccount:operators:painter
paths:
  - /spec/size
  - /spec/colour
policy: LoopPolicy shop/added-fields
ratePerMinute: 140
replicas:
  - action: Drop
    bytesPerMinute: 0
    examples:
      - Widget shop/gadget-contested
      - Widget shop/gadget
    kinds:
      - Widget
    lastSeen: 2026-12-29T15:40:33Z
    name: released
    namespaces: 1
    objects: 2
    opponents:
      - manager: painter
        user: system:serviceaccount:operators:painter
    paths:
      - /spec/size
      - /spec/colour
    policy: LoopPolicy shop/added-fields
    ratePerMinute: 140
    requestsPerMinute: 161
    reviewedPerMinute: 205
    rules:
      - redundant
      - oscillation
    stoppedPerMinute: 140
    storedPerMinute: 0
requestsPerMinute: 161
rules:
  - redundant
  - oscillation
sharePercent: 79
state: Looping
stoppedPerMinute: 140
storedPerMinute: 0
suggestedPolicy: |
  # Keeps the stored value when a writer flips it.
  # Drops the writes that mean nothing.
  apiVersion: deadband.dev/v1alpha1
  kind: ClusterLoopPolicy
  metadata:
    name: zz-writer-argocd-argocd-application-controller-97527cee48
  spec:
    match:
      users:
        - system:serviceaccount:argocd:argocd-application-controller
      kinds:
        - group: example.com
          kind: Widget
    oscillation:
      action: Hold
      paths:
        - /spec/colour
    redundant:
      action: Drop
      admitOnAttempt: 1
summary:
  kinds: Widget
  writer: system:serviceaccount:argocd:argocd-application-controller (argocd-controller)
wouldStopPercent: 100
writer:
  manager: argocd-controller
  user: system:serviceaccount:argocd:argocd-application-controller
