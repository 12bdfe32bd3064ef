name: Long tests

on:
  schedule:
    - cron: "29 3 * * 4"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  long:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        session: [walk, skills, soak, installation, oldest, newest, deploy-oldest]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - uses: ./.github/actions/nox
      - name: Allow the tests a network namespace of their own
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: nox -s ${{ matrix.session }}

  arm:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - run: apt-get update && apt-get install -y --no-install-recommends mmdebstrap qemu-user
      - run: python3 scripts/run.py --group nox nox -s aarch64
