#!/bin/sh
# Puts the Temporal server that the tests start in .venv/temporal/bin, off everyone's PATH.
set -eu
place=.venv/temporal
version=1.7.0

if ls "$place/conda-meta/temporalio-cli-$version"-*.json >/dev/null 2>&1; then
    exit 0
elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/$place" --override-channels --channel conda-forge \
        "temporalio-cli==$version"
else
    echo "micromamba is missing, so the tests of several machines will be skipped unless \`temporal\` is on PATH."
    echo "Install either, then: sh scripts/install-temporal.sh"
fi
