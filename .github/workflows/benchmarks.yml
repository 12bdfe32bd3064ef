name: Benchmarks

on:
  pull_request:
    types: [labeled, synchronize, reopened]
  push:
    branches: [main]
    paths: [packages/**, uv.lock]
  schedule:
    - cron: "11 3 * * 2"
  workflow_dispatch:

permissions:
  contents: read

env:
  UV_TORCH_BACKEND: cpu

jobs:
  measure:
    # A fork's code never reaches our own machines.
    if: >-
      github.event_name != 'pull_request' ||
      (github.event.pull_request.head.repo.full_name == github.repository &&
       (contains(github.event.pull_request.labels.*.name, 'benchmark') ||
        contains(github.event.pull_request.labels.*.name, 'perf')))
    runs-on: ${{ matrix.backend == 'cpu' && 'ubuntu-24.04' || matrix.backend }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        backend: ${{ fromJSON(vars.BENCH_RUNNERS || '["cpu", "cuda", "rocm", "mlx"]') }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { persist-credentials: false }
      - run: scripts/on-target.sh ${{ matrix.backend }} -s bench-${{ matrix.backend }}
      - if: ${{ !cancelled() }}
        run: cat build/benchmarks/*/*.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: benchmarks-${{ matrix.backend }}
          path: build/benchmarks
          retention-days: 30

  # Only after every backend has passed, and only for results that are no slower than before.
  baselines:
    needs: measure
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    concurrency: baselines
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: { ssh-key: "${{ secrets.BASELINES_KEY }}", ref: main }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: { pattern: benchmarks-*, path: build/benchmarks, merge-multiple: true }
      - uses: ./.github/actions/nox
      - run: nox -s baselines
      - run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.github.com"
          git add baselines
          if git diff --cached --quiet; then exit 0; fi
          git commit -m "Update the baselines" -m "Measured at $GITHUB_SHA."
          git push
