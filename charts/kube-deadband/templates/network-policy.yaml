{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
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
  {{- with $policy.egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
