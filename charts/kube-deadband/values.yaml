image:
  # No image is published yet. Build one, and name your copy here.
  repository: kube-deadband
  # The default is the chart's appVersion.
  tag: ''
  # Such as sha256:..., and used in place of the tag.
  digest: ''
  pullPolicy: IfNotPresent
# Such as [{name: registry-login}].
imagePullSecrets: []

nameOverride: ''
fullnameOverride: ''
# Labels for every object, and for the pods.
extraLabels: {}

webhook:
  # Validating is for clusters that forbid mutation. It turns Drop and Hold into Warn.
  type: Mutating
  timeoutSeconds: 2
  # Namespaces to leave out, beside kube-system, kube-node-lease and the release's own.
  excludedNamespaces: []
  # Label selectors that narrow which namespaces and objects are reviewed.
  namespaceSelector: {}
  objectSelector: {}
  # What is reviewed. Each resource's /status and /scale come with it.
  resources:
    - apiGroups: ['*']
      resources: ['*']
  # Review Secrets too. Their values then reach the webhook, though they never leave it.
  secrets: false
  # Hear of creations and deletions, to name objects that keep being made again or pile up. None is changed or refused.
  creations: true
  deletions: true
  # Hear of changes to Nodes, but not from kubelets or the control plane. They are only reported on.
  nodes: true
  # More CEL conditions, as [{name: ..., expression: ...}]. All must hold for a write to be reviewed.
  matchConditions: []
  annotations: {}

# Watch webhook configurations and admission policies, which Kubernetes sends to no webhook, and report their loops.
watchAdmissionConfigs: true

certificate:
  # self: the replicas make and renew it. cert-manager: a Certificate is rendered. secret: you supply it.
  mode: self
  # The Secret that holds tls.crt and tls.key. Mode secret needs it; otherwise the default is <fullname>-tls.
  secretName: ''
  # For modes self and cert-manager. Renewal starts when a third of it is left.
  lifetime: 8760h
  # For mode secret: the CA, as PEM. Leave it out only if webhook.annotations makes something else inject it.
  caBundle: ''
  # For mode cert-manager, such as {kind: ClusterIssuer, name: internal}. The default is a CA of the release's own.
  issuerRef: {}

# A first ClusterLoopPolicy. Without one, every rule only warns.
policy:
  enabled: false
  spec: {}

# One replica judges every write. More give availability, and no capacity.
replicaCount: 2
# The bound on the leader's history. Allow 1 MiB for 2,000 objects that loop at once.
# The memory limit must be 288 MiB plus twice this, or more.
historyMiB: 16
# The most LoopReports in the cluster. One namespace gets a fifth of them.
maxReports: 500
# info also logs the findings that were not enforced.
logLevel: info
# How long a pod goes on answering after SIGTERM, while the Service stops sending to it.
shutdownDelaySeconds: 5
resources:
  requests:
    cpu: 100m
    memory: 192Mi
  # There is no CPU limit, since a throttled webhook delays writes.
  limits:
    memory: 384Mi
# Timings that replace the probes' own, such as {timeoutSeconds: 10, failureThreshold: 6}.
startupProbe: {}
readinessProbe: {}
livenessProbe: {}

ports:
  webhook: 8443
  metrics: 8080
service:
  port: 8443
  annotations: {}
# For clusters whose API server cannot reach pod addresses. Each replica then needs a node of its own, and the namespace
# must allow the privileged Pod Security level.
hostNetwork: false

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
# The default spreads the replicas over nodes.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}
# More variables, as in a container's env.
extraEnv: []
# On OpenShift, set runAsUser and runAsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  seccompProfile:
    type: RuntimeDefault

serviceAccount:
  annotations: {}
rbac:
  # Lets a namespace's viewers read its reports and policies, and its admins write its LoopPolicies.
  aggregateToDefaultRoles: true

networkPolicy:
  enabled: false
  # Peers that may call each port. Empty lets everyone, since the API server's address differs by cluster.
  # The replicas may always call each other.
  webhookFrom: []
  metricsFrom: []
  # Egress rules. Empty leaves egress open. The pods need only the API server, and a rule for each other is added.
  egress: []
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: '1'
