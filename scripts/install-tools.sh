#!/bin/sh
# Puts the package managers that the tests drive in .venv/tools/bin, off everyone's PATH.
set -eu
tools=.venv/tools
poetry=poetry==2.2.1
pnpm=pnpm@10.34.10

mkdir -p "$tools/bin"
.venv/bin/uv venv --quiet --allow-existing --python .venv/bin/python "$tools/python"
.venv/bin/uv pip install --quiet --compile-bytecode --python "$tools/python" "$poetry"
ln -sf ../python/bin/poetry "$tools/bin/poetry"

if command -v npm >/dev/null; then
    npm install --silent --no-audit --no-fund --no-package-lock --prefix "$tools/node" "$pnpm"
    ln -sf ../node/node_modules/.bin/pnpm "$tools/bin/pnpm"
else
    echo "Node 20 or later is missing, so the npm and pnpm tests will be skipped. Install it, then: make -B setup"
fi
