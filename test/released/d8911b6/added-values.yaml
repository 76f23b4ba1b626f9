# Every value of this release, set. A text that starts with "mark" must reach the rendered objects.
image: { repository: mark-repository, tag: mark-tag, digest: '', pullPolicy: Never }
imagePullSecrets: [{ name: mark-pull-secret }]
nameOverride: mark-name
fullnameOverride: mark-fullname
extraLabels: { extra: mark-extra-label }
webhook:
  type: Validating
  timeoutSeconds: 7
  excludedNamespaces: [mark-excluded]
  namespaceSelector:
    matchLabels: { team: mark-namespace-label }
    matchExpressions: [{ key: mark-namespace-key, operator: Exists }]
  objectSelector: { matchLabels: { team: mark-object-label } }
  resources: [{ apiGroups: [mark-group], resources: [mark-resources] }]
  secrets: true
  matchConditions: [{ name: mark-condition, expression: 'true' }]
  annotations: { note: mark-webhook-annotation }
certificate:
  mode: cert-manager
  secretName: mark-secret
  lifetime: 720h
  caBundle: ''
  issuerRef: { kind: ClusterIssuer, name: mark-issuer }
policy:
  enabled: true
  spec: {}
replicaCount: 5
historyMiB: 21
maxReports: 77
logLevel: error
shutdownDelaySeconds: 9
resources: { requests: { cpu: 123m, memory: 200Mi }, limits: { memory: 456Mi } }
ports: { webhook: 9443, metrics: 9080 }
service: { port: 4443, annotations: { note: mark-service-annotation } }
hostNetwork: true
podDisruptionBudget: { enabled: true, maxUnavailable: 3 }
priorityClassName: mark-priority
nodeSelector: { pool: mark-pool }
tolerations: [{ key: mark-toleration, operator: Exists }]
affinity:
  podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: mark-affinity }] }
topologySpreadConstraints: [{ topologyKey: mark-spread, maxSkew: 1, whenUnsatisfiable: DoNotSchedule }]
podAnnotations: { note: mark-pod-annotation }
podLabels: { pod: mark-pod-label }
extraEnv: [{ name: NOTE, value: mark-variable }]
podSecurityContext: { runAsNonRoot: true, runAsUser: 1234, runAsGroup: 4321, seccompProfile: { type: Unconfined } }
serviceAccount: { annotations: { note: mark-account-annotation } }
rbac: { aggregateToDefaultRoles: false }
networkPolicy:
  enabled: true
  webhookFrom: [{ podSelector: { matchLabels: { app: mark-webhook-from } } }]
  metricsFrom: [{ podSelector: { matchLabels: { app: mark-metrics-from } } }]
  egress: [{ to: [{ podSelector: { matchLabels: { app: mark-egress } } }] }]
serviceMonitor: { enabled: true, interval: 45s, labels: { monitor: mark-monitor-label } }
prometheusRule: { enabled: true, labels: { rule: mark-rule-label } }
dashboard: { enabled: true, labels: { grafana_dashboard: mark-dashboard-label } }
