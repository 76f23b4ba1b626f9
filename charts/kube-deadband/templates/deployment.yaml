{{- include "deadband.assertHistoryFits" . }}
{{- $makesCertificate := eq .Values.certificate.mode "self" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "deadband.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* On the host's network a new pod may need the ports of the one that it replaces. */}}
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  selector:
    matchLabels: {{- include "deadband.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "deadband.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "deadband.fullname" . }}
      {{- /* A Service's variables, such as DEADBAND_PORT, would be read as flags. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 15 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.podSecurityContext }}
      securityContext: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "deadband.selectorLabels" . | nindent 14 }}
        {{- end }}
      containers:
        - name: deadband
          image: {{ include "deadband.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --port={{ .Values.ports.webhook }}
            - --metrics-port={{ .Values.ports.metrics }}
            - --namespace={{ .Release.Namespace }}
            - --lease={{ include "deadband.fullname" . }}
            - --history-mib={{ .Values.historyMiB }}
            - --max-reports={{ .Values.maxReports }}
            - --log-level={{ .Values.logLevel }}
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}s
            {{- if include "deadband.unlessOff" .Values.watchAdmissionConfigs }}
            - --watch-admission-configs
            {{- end }}
            {{- if $makesCertificate }}
            - --cert-secret={{ include "deadband.secretName" . }}
            - --cert-lifetime={{ .Values.certificate.lifetime }}
            - --service={{ include "deadband.fullname" . }}
            - --webhook-config={{ include "deadband.webhookResource" . }}/{{ include "deadband.webhookName" . }}
            {{- else }}
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --shared-certificate
            {{- end }}
          env:
            - name: DEADBAND_REPLICA
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
            - name: DEADBAND_ADVERTISE_ADDRESS
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: status.podIP
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.ports.webhook }}
              protocol: TCP
            - name: metrics
              containerPort: {{ .Values.ports.metrics }}
              protocol: TCP
          {{- /* `helm upgrade --reuse-values` brings no new defaults, so they stand here. */}}
          {{- $probes := dict
            "startupProbe" (dict "httpGet" (dict "path" "/healthz" "port" "metrics") "periodSeconds" 1 "failureThreshold" 60)
            "readinessProbe" (dict "httpGet" (dict "path" "/readyz" "port" "metrics") "periodSeconds" 2 "timeoutSeconds" 2)
            "livenessProbe" (dict "httpGet" (dict "path" "/healthz" "port" "metrics") "periodSeconds" 10 "timeoutSeconds" 5) }}
          {{- range $name, $probe := $probes }}
          {{ $name }}: {{- mergeOverwrite $probe (get $.Values $name | default dict) | toYaml | nindent 12 }}
          {{- end }}
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- if not $makesCertificate }}
          volumeMounts:
            - name: tls
              mountPath: /tls
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: {{ include "deadband.secretName" . }}
      {{- end }}
