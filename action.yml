name: kube-deadband check
description: Runs an operator's envtest suite, and fails if the operator loops.
inputs:
  run:
    description: The command that runs the suite.
    default: make test
  working-directory:
    description: The folder to run it in.
    default: .
  flags:
    description: More flags for `deadband check --envtest`, such as `--baseline loops.json`. They are split at white space.
    default: ''
runs:
  using: composite
  steps:
    - name: Build kube-deadband
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --include=dev --no-audit --no-fund
    - name: Run the suite under deadband check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DEADBAND_MAIN: ${{ github.action_path }}/dist/cli/main.js
        DEADBAND_RUN: ${{ inputs.run }}
        DEADBAND_FLAGS: ${{ inputs.flags }}
      # With -f, a `*` in a flag matches no file. With exec, a cancelled job's signal reaches deadband.
      run: |
        set -f
        exec node "$DEADBAND_MAIN" check --envtest $DEADBAND_FLAGS -- bash -e -o pipefail -c "$DEADBAND_RUN"
