# As `--help` lists them. A flag's value is written <>.
watch:
  [
    '--kubeconfig <>',
    '--context <>',
    '-n, --namespace <>',
    '-A, --all-namespaces',
    '--policy <>',
    '-o, --output <>',
    '--for <>',
    '--html <>',
  ]
check:
  [
    '--kubeconfig <>',
    '--context <>',
    '-n, --namespace <>',
    '-A, --all-namespaces',
    '--policy <>',
    '-o, --output <>',
    '--for <>',
    '--fail-on <>',
    '--junit <>',
    '--host <>',
    '--port <>',
    '--url <>',
    '--secrets',
  ]
explain: ['--policy <>', '-o, --output <>', '--crd <>']
serve:
  - --host <>
  - --port <>
  - --metrics-port <>
  - --tls-cert <>
  - --tls-key <>
  - --kubeconfig <>
  - --policy <>
  - --crd <>
  - --namespace <>
  - --replica <>
  - --cert-secret <>
  - --service <>
  - --webhook-config <>
  - --cert-lifetime <>
  - --history-mib <>
  - --max-reports <>
  - --shutdown-delay <>
  - --log-level <>
