#!/bin/sh
# numba reads its cache only from a folder that it can write to, and the image may be read-only.
set -e
mkdir -p "$NUMBA_CACHE_DIR"
cp -R "$(dirname "$0")/../kernels/." "$NUMBA_CACHE_DIR"
exec sre "$@"
