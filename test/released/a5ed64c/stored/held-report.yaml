# As release a5ed64c stored it.
action: Hold
apiVersion: deadband.dev/v1alpha1
gitOpsRule: |
  # Add to the Argo CD Application.
  spec:
    ignoreDifferences:
      - group: example.com
        kind: Widget
        name: gadget-contested
        namespace: shop
        jsonPointers:
          - /spec/colour
    syncPolicy:
      syncOptions:
        - RespectIgnoreDifferences=true
kind: LoopReport
lapsesAt: 2026-12-29T15:41:32Z
lastSeen: 2026-12-29T15:40:32Z
likelyFix: Give the field one owner. Take it out of the desired state of every other writer.
metadata:
  labels:
    deadband.dev/kind: Widget
    deadband.dev/rule: oscillation
    deadband.dev/writer: argocd.argocd-application-controller
  name: widget-gadget-contested-6f93a071e2
  namespace: shop
  ownerReferences:
    - apiVersion: example.com/v1
      kind: Widget
      name: gadget-contested
      uid: 7a5a1409-cedb-49ca-b021-d2ac291e6953
object:
  apiVersion: example.com/v1
  kind: Widget
  name: gadget-contested
  namespace: shop
paths:
  - /spec/colour
policy: LoopPolicy shop/added-fields
ratePerMinute: 4
replicas:
  - action: Hold
    lapsesAt: 2026-12-29T15:41:32Z
    lastSeen: 2026-12-29T15:40:32Z
    name: released
    paths:
      - /spec/colour
    policy: LoopPolicy shop/added-fields
    ratePerMinute: 4
    rules:
      - oscillation
    writers:
      - manager: argocd-controller
        user: system:serviceaccount:argocd:argocd-application-controller
      - manager: painter
        user: system:serviceaccount:operators:painter
rule: oscillation
rules:
  - oscillation
state: Looping
suggestedPolicy: |
  # Keeps the stored value when a writer flips it.
  apiVersion: deadband.dev/v1alpha1
  kind: LoopPolicy
  metadata:
    name: zz-widget-gadget-contested-oscillation-cb7944930c
    namespace: shop
    annotations:
      deadband.dev/paths: add
  spec:
    match:
      kinds:
        - group: example.com
          kind: Widget
      names:
        - gadget-contested
    oscillation:
      action: Hold
      paths:
        - /spec/colour
summary:
  object: Widget/gadget-contested
  writers: system:serviceaccount:argocd:argocd-application-controller (argocd-controller), system:serviceaccount:operators:painter (painter)
writers:
  - manager: argocd-controller
    user: system:serviceaccount:argocd:argocd-application-controller
  - manager: painter
    user: system:serviceaccount:operators:painter
