#!/bin/sh
# Puts the real agent CLIs that the tests drive in .venv/agents/bin, off everyone's PATH.
set -eu
agents=.venv/agents
gemini=@google/gemini-cli@0.72.0

mkdir -p "$agents/bin"
.venv/bin/uv pip install --quiet --python .venv/bin/python --no-deps --target "$agents/python" -r requirements-agents.txt
ln -sf ../python/claude_agent_sdk/_bundled/claude "$agents/bin/claude"
ln -sf ../python/codex_cli_bin/bin/codex "$agents/bin/codex"

if command -v npm >/dev/null; then
    npm install --silent --no-audit --no-fund --no-package-lock --prefix "$agents/node" "$gemini"
    ln -sf ../node/node_modules/.bin/gemini "$agents/bin/gemini"
else
    echo "Node 20 or later is missing, so the Gemini CLI tests will be skipped. Install it, then: make -B setup"
fi
