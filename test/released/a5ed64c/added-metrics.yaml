types:
  repeats_total: counter
  saved_writes_total: counter
  history_limit_bytes: gauge
  history_misses_total: counter
# A name, and labels that one of its samples has.
samples:
  - [
      'deadband_repeats_total{',
      'writer="system:serviceaccount:argocd:argocd-application-controller"',
      'result="stored"',
    ]
  - [
      'deadband_repeats_total{',
      'writer="system:serviceaccount:argocd:argocd-application-controller"',
      'result="stopped"',
    ]
  - ['deadband_repeats_total{', 'writer="system:serviceaccount:argocd:argocd-application-controller"', 'result="idle"']
