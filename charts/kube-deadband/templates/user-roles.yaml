{{- if .Values.rbac.aggregateToDefaultRoles }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "deadband.fullname" . }}-view
  labels: {{- include "deadband.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 4 }}
rules:
  - apiGroups: [deadband.dev]
    resources: [looppolicies, loopreports]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "deadband.fullname" . }}-admin
  labels: {{- include "deadband.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-admin" "true")) | nindent 4 }}
rules:
  - apiGroups: [deadband.dev]
    resources: [looppolicies]
    verbs: [create, update, patch, delete]
{{- end }}
