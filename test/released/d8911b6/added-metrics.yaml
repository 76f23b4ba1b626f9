types:
  reviews_total: counter
  findings_total: counter
  unjudged_total: counter
  api_errors_total: counter
  review_duration_seconds: histogram
  history_bytes: gauge
  history_objects: gauge
  schemas: gauge
  policies_stale: gauge
  certificate_expiry_timestamp_seconds: gauge
# A name, and labels that one of its samples has.
samples:
  - ['deadband_reviews_total{', 'result="allowed"']
  - ['deadband_reviews_total{', 'result="patched"']
  - ['deadband_reviews_total{', 'result="refused"']
  - ['deadband_findings_total{', 'rule="redundant"', 'action="Drop"', 'kind="Widget"']
  - ['deadband_findings_total{', 'rule="wasted"', 'action="Throttle"', 'kind="Widget"']
  - ['deadband_unjudged_total{', 'reason="no-schema"']
  - ['deadband_unjudged_total{', 'reason="incomplete"']
  - ['deadband_review_duration_seconds_bucket{', 'le="0.0005"']
  - ['deadband_review_duration_seconds_bucket{', 'le="0.001"']
  - ['deadband_review_duration_seconds_bucket{', 'le="0.0025"']
  - ['deadband_review_duration_seconds_bucket{', 'le="0.005"']
  - ['deadband_review_duration_seconds_bucket{', 'le="0.01"']
  - ['deadband_review_duration_seconds_bucket{', 'le="0.05"']
  - ['deadband_review_duration_seconds_bucket{', 'le="0.25"']
  - ['deadband_review_duration_seconds_bucket{', 'le="1"']
  - ['deadband_review_duration_seconds_bucket{', 'le="2"']
  - ['deadband_review_duration_seconds_bucket{', 'le="+Inf"']
  - ['process_resident_memory_bytes ']
  - ['process_cpu_seconds_total ']
