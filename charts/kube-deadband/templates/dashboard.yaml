{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "deadband.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "deadband.labelsWith" (list . .Values.dashboard.labels) | nindent 4 }}
data:
  deadband.json: | {{- .Files.Get "dashboards/deadband.json" | nindent 4 }}
{{- end }}
