# As release a5ed64c stored it.
action: Drop
apiVersion: deadband.dev/v1alpha1
gitOpsRule: |
  # Add to the Argo CD Application.
  spec:
    ignoreDifferences:
      - group: example.com
        kind: Widget
        name: gadget
        namespace: shop
        jsonPointers:
          - /spec/size
    syncPolicy:
      syncOptions:
        - RespectIgnoreDifferences=true
kind: LoopReport
lastSeen: 2026-12-29T15:40:33Z
likelyFix: Compare parsed values, not their text (Quantity.Cmp, equality.Semantic.DeepEqual).
metadata:
  labels:
    deadband.dev/kind: Widget
    deadband.dev/rule: redundant
    deadband.dev/writer: argocd.argocd-application-controller
  name: widget-gadget-975440ef6d
  namespace: shop
  ownerReferences:
    - apiVersion: example.com/v1
      kind: Widget
      name: gadget
      uid: d49d3c37-fb23-4460-b93d-4db2291ae7ff
object:
  apiVersion: example.com/v1
  kind: Widget
  name: gadget
  namespace: shop
paths:
  - /spec/size
policy: LoopPolicy shop/added-fields
ratePerMinute: 119
replicas:
  - action: Drop
    lastSeen: 2026-12-29T15:40:33Z
    name: released
    paths:
      - /spec/size
    policy: LoopPolicy shop/added-fields
    ratePerMinute: 119
    rules:
      - redundant
    writers:
      - manager: argocd-controller
        user: system:serviceaccount:argocd:argocd-application-controller
rule: redundant
rules:
  - redundant
state: Looping
suggestedPolicy: |
  # Drops the writes that mean nothing.
  apiVersion: deadband.dev/v1alpha1
  kind: LoopPolicy
  metadata:
    name: zz-widget-gadget-redundant-4fdf5d1304
    namespace: shop
  spec:
    match:
      kinds:
        - group: example.com
          kind: Widget
      names:
        - gadget
    redundant:
      action: Drop
      admitOnAttempt: 1
summary:
  object: Widget/gadget
  writers: system:serviceaccount:argocd:argocd-application-controller (argocd-controller)
writers:
  - manager: argocd-controller
    user: system:serviceaccount:argocd:argocd-application-controller
