#!/bin/sh
# Puts the package managers and test runners that the tests drive in .venv/tools/bin, off everyone's PATH.
set -eu
tools=.venv/tools
from_pypi="poetry==2.2.1 django==5.2.20"
from_npm="pnpm@10.34.10 bun@1.5.0 jest@30.5.2 vitest@4.1.12 mocha@12.0.3"

mkdir -p "$tools/bin"
.venv/bin/uv venv --quiet --allow-existing --python .venv/bin/python "$tools/python"
.venv/bin/uv pip install --quiet --compile-bytecode --python "$tools/python" $from_pypi
for program in poetry django-admin; do
    ln -sf "../python/bin/$program" "$tools/bin/$program"
done

if command -v npm >/dev/null; then
    npm install --silent --no-audit --no-fund --no-package-lock --prefix "$tools/node" $from_npm
    for package in $from_npm; do
        ln -sf "../node/node_modules/.bin/${package%@*}" "$tools/bin/${package%@*}"
    done
else
    echo "Node 20 or later is missing, so the tests that need it will be skipped. Install it, then: make -B setup"
fi
