# As `--help` lists them. A flag's value is written <>.
watch: ['--cluster <>', '--user <>', '--as <>', '--as-group <>', '-l, --selector <>']
check:
  [
    '--cluster <>',
    '--user <>',
    '--as <>',
    '--as-group <>',
    '-l, --selector <>',
    '--ignore-writer <>',
    '--baseline <>',
    '--update-baseline',
  ]
audit: ['--policy <>', '--crd <>', '-o, --output <>', '--since <>', '--until <>', '--html <>']
serve: ['--watch-admission-configs']
