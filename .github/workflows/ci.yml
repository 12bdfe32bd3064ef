name: CI

on:
  pull_request:
  push:
    branches: [main, dev]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        session: [lint, types, lock, guards, test-cpu, client, docs]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - uses: ./.github/actions/nox
      - run: nox -s ${{ matrix.session }}

  yaml:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - uses: ./.github/actions/nox
      - run: conda create -qy -p .tools --override-channels -c conda-forge --file .ci/tools.txt
      - run: PATH="$PATH:$PWD/.tools/bin" nox -s yaml

  # The one check that a merge requires. A skipped job counts as a pass, so this always runs.
  core:
    needs: [check, yaml]
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 2
    steps:
      - run: test "$RESULTS" = "success success"
        env:
          RESULTS: ${{ join(needs.*.result, ' ') }}

  feature:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        session: [slow, ptx, browser, deploy, genesis-brief, bench-brief, tensorboard]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - uses: ./.github/actions/nox
      - name: Allow the tests a network namespace of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: nox -s ${{ matrix.session }}

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        backend: [cuda, rocm, mlx]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - uses: ./.github/actions/image
        with: { backend: "${{ matrix.backend }}" }

  console:
    needs: core
    if: github.ref == 'refs/heads/main' && vars.DEPLOY_CONSOLE == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 2
    steps:
      - run: curl --fail --silent --show-error --request POST "$HOOK"
        env:
          HOOK: ${{ secrets.VERCEL_DEPLOY_HOOK }}
