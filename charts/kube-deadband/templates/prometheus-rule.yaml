{{- if .Values.prometheusRule.enabled }}
{{- $ours := printf "namespace=%q" .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "deadband.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "deadband.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    - name: deadband
      rules:
        - alert: DeadbandCulprit
          expr: sum by (writer) (rate(deadband_repeats_total{ {{- $ours }},result="stored",writer!="other"}[5m])) > 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: {{ `The writer {{ $labels.writer }} keeps storing writes that bring nothing new. See kubectl get culprits.` }}
        - alert: DeadbandLoopNotStopped
          expr: sum by (rule, kind) (rate(deadband_findings_total{ {{- $ours }},action="Warn"}[5m])) > 0.5
          for: 15m
          labels: {severity: info}
          annotations:
            summary: {{ `A controller loops on {{ $labels.kind }} ({{ $labels.rule }}). See kubectl get loops -A.` }}
        - alert: DeadbandObjectsHeld
          expr: max(deadband_held_objects{ {{- $ours -}} }) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Some objects are not as their controllers want them. See deadband release -A --dry-run.
        - alert: DeadbandDown
          expr: absent(deadband_history_bytes{ {{- $ours -}} })
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: No replica reports metrics. Writes pass unreviewed, and may wait for the webhook's timeout.
        - alert: DeadbandReplicasApart
          expr: max(deadband_judging_apart{ {{- $ours -}} }) > 0 or sum by (job) (deadband_leader{ {{- $ours -}} }) > 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Replicas judge apart, and each sees only some writes. Check the Lease, and the network between the pods.
        - alert: DeadbandSlow
          expr: histogram_quantile(0.99, sum by (le) (rate(deadband_review_duration_seconds_bucket{ {{- $ours -}} }[5m]))) > 0.25
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Reviews are slow, and every update waits for them.
        - alert: DeadbandNotJudging
          expr: sum by (reason) (rate(deadband_unjudged_total{ {{- $ours -}} }[5m])) > 0.1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: {{ `Writes pass without being judged ({{ $labels.reason }}).` }}
        - alert: DeadbandHistoryTooSmall
          expr: sum(rate(deadband_history_misses_total{ {{- $ours -}} }[5m])) / sum(rate(deadband_reviews_total{ {{- $ours -}} }[5m])) > 0.05
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Objects are forgotten between their writes, so some loops go unseen. Double historyMiB.
        - alert: DeadbandPoliciesStale
          expr: max(deadband_policies_stale{ {{- $ours -}} }) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A replica cannot read the policies, and enforces nothing meanwhile.
        - alert: DeadbandCertificateExpiring
          expr: min(deadband_certificate_expiry_timestamp_seconds{ {{- $ours -}} }) - time() < 7 * 86400
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: The serving certificate expires within a week.
{{- end }}
