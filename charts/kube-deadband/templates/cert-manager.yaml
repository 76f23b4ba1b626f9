{{- if eq .Values.certificate.mode "cert-manager" }}
{{- $name := include "deadband.fullname" . }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "deadband.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "deadband.secretName" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  duration: {{ .Values.certificate.lifetime }}
  issuerRef: {{- .Values.certificate.issuerRef | default (dict "kind" "Issuer" "name" $name) | toYaml | nindent 4 }}
{{- if not .Values.certificate.issuerRef }}
{{- /* Under a CA that outlives it, a renewed certificate is trusted before the pods have loaded it. */}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "deadband.metadata" . | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "deadband.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: deadband CA
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef: {kind: Issuer, name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "deadband.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
