{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "deadband.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "deadband.labelsWith" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "deadband.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
