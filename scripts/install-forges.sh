#!/bin/sh
# Puts the Gitea and the `gh` that the tests start, and GitHub's description of its API, in .venv/forges.
set -eu
place=.venv/forges
version=1.25.5
description=@octokit/openapi@24.0.0

if ls "$place/gitea/conda-meta/gitea-$version"-*.json "$place/gitea/bin/gh" >/dev/null 2>&1; then
    :
elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/$place/gitea" --override-channels --channel conda-forge \
        "gitea==$version" gh
else
    echo "micromamba is missing, so the tests of pull requests on Gitea will be skipped unless \`gitea\` is on PATH."
    echo "Install either, then: sh scripts/install-forges.sh"
fi

if command -v npm >/dev/null; then
    # The package also describes every Enterprise version, in 400 MB that no test reads.
    mkdir -p "$place"
    archive=$(npm pack --silent --pack-destination "$place" "$description")
    tar -xzf "$place/$archive" -C "$place" --strip-components 2 package/generated/api.github.com.json
    rm "$place/$archive"
else
    echo "Node is missing, so the tests of GitHub's API will be skipped. Install it, then: make -B setup"
fi
