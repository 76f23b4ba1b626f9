name: checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: ${{ matrix.part }}
    strategy:
      fail-fast: false
      matrix:
        part: [lint, quick, cluster, slow]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade test takes the released code from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: '20.19'
      - uses: mamba-org/setup-micromamba@v2
      - name: Run this part of the checks
        # Building and running the image needs root.
        run: sudo env "PATH=$PATH" bash .ci/run ${{ matrix.part }}

  e2e:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with:
          cluster_name: e2e
          config: scripts/e2e/kind.yaml
      - name: Build the image, and load it onto the nodes
        run: |
          docker build --tag kube-deadband:e2e .
          kind load docker-image kube-deadband:e2e --name e2e
      - name: Test the chart in real pods
        run: npm run e2e -- --image kube-deadband:e2e --context kind-e2e --yes
