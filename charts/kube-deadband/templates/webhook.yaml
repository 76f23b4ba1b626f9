{{- $webhook := .Values.webhook }}
{{- $certificate := .Values.certificate }}
{{- $annotations := deepCopy $webhook.annotations }}
{{- if eq $certificate.mode "cert-manager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace (include "deadband.fullname" .)) }}
{{- else if and (eq $certificate.mode "secret") (not $certificate.caBundle) (not (omit $annotations "admissions.enforcer/disabled")) }}
{{- fail "certificate.mode secret needs certificate.caBundle, or an injector's annotation in webhook.annotations" }}
{{- end }}
{{- $operations := list }}
{{- if include "deadband.unlessOff" $webhook.creations }}{{ $operations = append $operations "CREATE" }}{{ end }}
{{- if include "deadband.unlessOff" $webhook.deletions }}{{ $operations = append $operations "DELETE" }}{{ end }}
{{- $skipped := list "events.k8s.io/events" "/events" "coordination.k8s.io/leases" }}
{{- if not (include "deadband.unlessOff" $webhook.nodes) }}{{ $skipped = append $skipped "/nodes" }}{{ end }}
{{- if not $webhook.secrets }}{{ $skipped = append $skipped "/secrets" }}{{ end }}
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $webhook.type }}WebhookConfiguration
metadata:
  name: {{ include "deadband.webhookName" . }}
  labels: {{- include "deadband.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  - name: loops.deadband.dev
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    matchPolicy: Equivalent
    timeoutSeconds: {{ $webhook.timeoutSeconds }}
    clientConfig:
      service:
        name: {{ include "deadband.fullname" . }}
        namespace: {{ .Release.Namespace | quote }}
        port: {{ .Values.service.port }}
        path: {{ eq $webhook.type "Mutating" | ternary "/mutate" "/validate" }}
      {{- /* In the other modes the caBundle is set at run time, so rendering it would start a fight. */}}
      {{- if and (eq $certificate.mode "secret") $certificate.caBundle }}
      caBundle: {{ b64enc $certificate.caBundle }}
      {{- end }}
    rules:
      {{- range $webhook.resources }}
      - operations: [UPDATE]
        scope: '*'
        apiGroups: {{ toJson .apiGroups }}
        apiVersions: ['*']
        resources:
          {{- range .resources }}
          - {{ quote . }}
          - {{ printf "%s/status" . | quote }}
          - {{ printf "%s/scale" . | quote }}
          {{- end }}
      {{- end }}
      {{- range $operations | empty | ternary list $webhook.resources }}
      - operations: {{ toJson $operations }}
        scope: '*'
        apiGroups: {{ toJson .apiGroups }}
        apiVersions: ['*']
        resources: {{ toJson .resources }}
      {{- end }}
    namespaceSelector:
      {{- with $webhook.namespaceSelector.matchLabels }}
      matchLabels: {{- toYaml . | nindent 8 }}
      {{- end }}
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ concat (list "kube-system" "kube-node-lease" .Release.Namespace) $webhook.excludedNamespaces | uniq | toJson }}
        {{- with $webhook.namespaceSelector.matchExpressions }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- with $webhook.objectSelector }}
    objectSelector: {{- toYaml . | nindent 6 }}
    {{- end }}
    matchConditions:
      - name: reviewed-resource
        expression: >-
          request.resource.group != 'deadband.dev' &&
          !(request.resource.group + '/' + request.resource.resource in {{ toJson $skipped }})
      {{- /* Of a Node, only what add-ons and people do to its labels, taints and the like: its status is all heartbeats. */}}
      - name: not-a-node-status
        expression: >-
          request.resource.group != '' || request.resource.resource != 'nodes' ||
          !(request.operation != 'UPDATE' || has(request.subResource) ||
          request.userInfo.username.matches('^(eks:|aksService$|system:serviceaccount:kube-system:(ttl|route|cloud-node)-controller$)'))
      {{- /* A review of a token or of access is a question that is asked with a creation. It and a login carry credentials. */}}
      - name: not-a-credential
        expression: >-
          request.operation != 'CREATE' || !(request.resource.resource.matches('(reviews|tokens|tokenrequests|credentialrequests)$') ||
          request.resource.group.matches('^(authentication|authorization|oauth|login)[.]'))
      - name: not-a-node
        expression: >-
          !request.userInfo.username.startsWith('system:node:') &&
          !(has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups)
      - name: not-the-control-plane
        expression: >-
          !request.userInfo.username.startsWith('system:kube-') &&
          !(request.userInfo.username in ['system:apiserver', 'system:cloud-controller-manager'])
      {{- /* Most clusters give each controller of kube-controller-manager a service account. Add-ons are still reviewed. */}}
      - name: not-a-built-in-controller
        expression: >-
          !request.userInfo.username.startsWith('system:serviceaccount:kube-system:') ||
          !(request.userInfo.username.split(':')[3] in [
          'attachdetach-controller', 'clusterrole-aggregation-controller', 'cronjob-controller', 'daemon-set-controller',
          'deployment-controller', 'disruption-controller', 'endpoint-controller', 'endpointslice-controller',
          'endpointslicemirroring-controller', 'generic-garbage-collector', 'horizontal-pod-autoscaler', 'job-controller',
          'namespace-controller', 'node-controller', 'persistent-volume-binder', 'pod-garbage-collector',
          'pv-protection-controller', 'pvc-protection-controller', 'replicaset-controller', 'replication-controller',
          'resourcequota-controller', 'root-ca-cert-publisher', 'service-controller', 'statefulset-controller'])
      {{- with $webhook.matchConditions }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
