# As release 0.1.0 stored it.
action: Warn
apiVersion: deadband.dev/v1alpha1
gitOpsRule: |
  # Add to the Argo CD Application.
  spec:
    ignoreDifferences:
      - group: example.com
        kind: Widget
        name: subject
        namespace: shop
        jsonPointers:
          - /spec/size
    syncPolicy:
      syncOptions:
        - RespectIgnoreDifferences=true
kind: LoopReport
lastSeen: 2026-12-26T07:02:57Z
likelyFix: Compare parsed values, not their text (Quantity.Cmp, equality.Semantic.DeepEqual).
metadata:
  name: widget-subject-redundant-9073fb1e65
  namespace: shop
  ownerReferences:
    - apiVersion: example.com/v1
      kind: Widget
      name: subject
      uid: 6f1c0d52-8a0e-4c3b-9d57-2b1e7a4f9c10
object:
  apiVersion: example.com/v1
  kind: Widget
  name: subject
  namespace: shop
paths:
  - /spec/size
ratePerMinute: 4
replicas:
  - action: Warn
    lastSeen: 2026-12-26T07:02:57Z
    name: released
    paths:
      - /spec/size
    ratePerMinute: 4
    writers:
      - manager: argocd-controller
        user: system:serviceaccount:argocd:argocd-application-controller
rule: redundant
suggestedPolicy: |
  # Drops the writes that mean nothing.
  apiVersion: deadband.dev/v1alpha1
  kind: LoopPolicy
  metadata:
    name: zz-widget-subject-redundant-9073fb1e65
    namespace: shop
  spec:
    match:
      kinds:
        - group: example.com
          kind: Widget
      names:
        - subject
    redundant:
      action: Drop
summary:
  object: Widget/subject
  writers: system:serviceaccount:argocd:argocd-application-controller (argocd-controller)
writers:
  - manager: argocd-controller
    user: system:serviceaccount:argocd:argocd-application-controller
