#!/bin/sh
# Has a small real model deliver a small goal on this machine, with no account and no GPU.
# The first run compiles llama.cpp and downloads 5.1 GB. Everything is kept in .local-model/.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
state=$root/.local-model
python=$state/venv/bin/python
name=granite-3.3-2b-instruct
model=$state/$name.gguf

install_server() {
    echo "Installing llama-cpp-python. It needs a C++ compiler, and may take ten minutes."
    "$root/.venv/bin/python" -m venv "$state/venv"
    "$python" -m pip install --quiet --disable-pip-version-check --prefer-binary \
        'llama-cpp-python[server]==0.3.38' gguf huggingface_hub
    touch "$state/venv/installed"
}

fetch_model() {
    echo "Downloading $name (5.1 GB) and converting it (2.7 GB)."
    "$state/venv/bin/hf" download "ibm-granite/$name" --local-dir "$state/weights" \
        --include '*.json' --include '*.safetensors'
    "$python" "$root/scripts/to_gguf.py" "$state/weights" "$model"
    rm -r "$state/weights"
}

start_server() {
    port=$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    cores=$(getconf _NPROCESSORS_ONLN)
    echo "Serving $name on 127.0.0.1:$port."
    : >"$state/server.log"
    HOST=127.0.0.1 PORT=$port "$python" -m llama_cpp.server --model "$model" --n_ctx 4096 \
        --n_threads "$((cores < 8 ? cores : 8))" --logits_all false >"$state/server.log" 2>&1 &
    server=$!
    trap 'kill "$server" 2>/dev/null && wait "$server" 2>/dev/null || true' EXIT
    trap 'exit 130' INT TERM HUP
    until grep -q 'Uvicorn running' "$state/server.log"; do
        kill -0 "$server" 2>/dev/null || { tail "$state/server.log" >&2; exit 1; }
        sleep 1
    done
}

make_project() {
    project=$(mktemp -d "$state/project-XXXXXX")
    cp "$root"/scripts/demo-local/* "$project"
    cd "$project"
    git init --quiet
    git add .
    git -c user.name=Demo -c user.email=demo@example.com -c commit.gpgsign=false \
        commit --quiet -m "Add the tests"
    cat >"$state/config.toml" <<END
runtime = "api"
setup = ""

[runtimes.api]
model = "$name"
base_url = "http://127.0.0.1:$port/v1"
actions = "json"
price = { input = 0, output = 0 }

[session]
context_tokens = 3000
max_turns = 8
reply_time = 900
END
}

mkdir -p "$state"
[ -f "$state/venv/installed" ] || install_server
[ -f "$model" ] || fetch_model
start_server
make_project
echo "The plan is fixed, in $project. Every reply comes from the model, and the tests judge its work."
RECIF_HOME=$state/home "$root/.venv/bin/recif" run --plan plan.toml --config "$state/config.toml" \
    --quality standard --jobs 1 --yes
