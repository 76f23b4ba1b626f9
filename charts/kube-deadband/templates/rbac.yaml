{{- $name := include "deadband.fullname" . }}
{{- $makesCertificate := eq .Values.certificate.mode "self" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "deadband.metadata" . | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "deadband.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/openapi/v3, /openapi/v3/*]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [deadband.dev]
    resources: [looppolicies, clusterlooppolicies]
    verbs: [list, watch]
  - apiGroups: [deadband.dev]
    resources: [looppolicies/status, clusterlooppolicies/status]
    verbs: [patch]
  - apiGroups: [deadband.dev]
    resources: [loopreports, culpritreports]
    verbs: [list, watch, create, update, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
  {{- if include "deadband.unlessOff" .Values.watchAdmissionConfigs }}
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [list, watch]
  {{- end }}
  {{- if $makesCertificate }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [{{ include "deadband.webhookResource" . }}]
    resourceNames: [{{ include "deadband.webhookName" . }}]
    verbs: [list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "deadband.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "deadband.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, update]
  {{- /* RBAC cannot limit a create by name. */}}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  {{- if $makesCertificate }}
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [{{ include "deadband.secretName" . }}]
    verbs: [get, list, watch, update]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "deadband.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
