{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $replicas := list (dict "podSelector" (dict "matchLabels" (include "deadband.selectorLabels" . | fromYaml))) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "deadband.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "deadband.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    {{- range $port, $peers := dict "webhook" $policy.webhookFrom "metrics" $policy.metricsFrom }}
    - ports: [{port: {{ get $.Values.ports $port }}, protocol: TCP}]
      {{- with $peers }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
    {{- /* A standby forwards reviews to the leader. */}}
    - ports: [{port: {{ .Values.ports.webhook }}, protocol: TCP}]
      from: {{- toYaml $replicas | nindent 8 }}
  {{- with $policy.egress }}
  egress: {{- toYaml . | nindent 4 }}
    - ports: [{port: {{ $.Values.ports.webhook }}, protocol: TCP}]
      to: {{- toYaml $replicas | nindent 8 }}
  {{- end }}
{{- end }}
