{{- if .Values.policy.enabled }}
apiVersion: deadband.dev/v1alpha1
kind: ClusterLoopPolicy
metadata:
  name: {{ include "deadband.fullname" . }}
  labels: {{- include "deadband.labels" . | nindent 4 }}
spec: {{- toYaml .Values.policy.spec | nindent 2 }}
{{- end }}
