#!/usr/bin/env bash
# Run the compiled engine's and learner's tests as an Arm processor would, under qemu.
# Needs Debian with qemu-user and mmdebstrap, root, and uv. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD/build/aarch64

if [ ! -d "$root/site" ]; then
  rm -rf "$root"
  mkdir -p "$root"
  mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu \
    --include=python3,libstdc++6 --setup-hook='copy-in /etc/apt /etc' \
    "$(sed -n s/^VERSION_CODENAME=//p /etc/os-release)" "$root/system" </dev/null
  python -m uv export --quiet --frozen --no-default-groups --group=test |
    python -m uv pip sync --quiet --python-platform=aarch64-manylinux_2_36 \
      --target="$root/site.partial" -
  mv "$root/site.partial" "$root/site"
fi

# The processor of a Jetson Nano: NEON, and nothing later. It cannot start processes of its own.
exec qemu-aarch64 -cpu cortex-a57 -L "$root/system" "$root/system/usr/bin/python3" -c \
  "import site, sys; site.addsitedir('$root/site'); import pytest; sys.exit(pytest.main())" \
  -q tests/unit/jit --ignore=tests/unit/jit/test_defaults.py "$@"
