"""What the command policy knows about particular programs."""

from __future__ import annotations

import re

from recif.core.formats.arguments import after_options, names, option_values

READERS = names("""
    : [ [[ ag awk base64 basename break cat cd cksum cmp column comm continue cut date df diff dirname du echo
    egrep exit expand expr false fd fgrep file find fold gawk getopts grep head hexdump id join jq let ls
    md5sum nl nproc od paste popd printenv printf ps pushd pwd read readlink realpath return rev rg sed seq
    set sha1sum sha256sum sha512sum shasum shift sleep sort stat strings tac tail test tr tree true type uname
    uniq wait wc whereis which whoami xxd yes zcat
    deactivate disown free getconf hostname jobs locale mapfile md5 netstat readarray ss uptime
""")
UTILITIES = names("""
    . bc bzip2 chmod cp dd dos2unix envsubst gunzip gzip hash iconv install kill ln lsof mkdir mkfifo mktemp
    mv openssl patch pgrep rm rmdir shopt shuf source split tar tee touch trap truncate ulimit umask unlink
    unzip xmllint xz yq zip zstd apply_patch
""")
TOOLCHAINS = names("""
    python pypy pip uv uvx poetry pdm pipenv hatch pytest py.test tox nox coverage ruff black isort flake8
    pylint mypy pyright ty bandit pre-commit django-admin flask uvicorn alembic behave mkdocs sphinx-build
    autopep8 pycodestyle pyflakes
    node npm npx pnpm yarn bun bunx deno tsc tsx ts-node eslint prettier biome jest vitest mocha playwright
    vite webpack esbuild next ng turbo nx stylelint markdownlint
    cargo rustc rustfmt go gofmt goimports golangci-lint staticcheck
    make gmake cmake ctest ninja meson bazel just task cc c++ gcc g++ clang clang++ clang-format clang-tidy
    ar ld nm objdump pkg-config valgrind gfortran zig nim
    java javac jar mvn gradle ant kotlin kotlinc scala sbt clojure lein dotnet swift swiftc xcodebuild
    ruby bundle rake rspec rubocop rails php composer phpunit phpstan perl prove lua luajit busted
    elixir mix erl rebar3 ghc cabal stack dune ocaml dart flutter julia R Rscript
    shellcheck shfmt bats yamllint actionlint sqlite3 protoc pandoc latexmk pdflatex typst dot hugo
""")
FETCHERS = names("curl wget")
AGENTS = names("claude claude-code codex gemini gemini-cli aider opencode cursor-agent copilot goose qwen")

GIT_READERS = names("""
    blame cat-file check-attr check-ignore describe diff diff-files diff-index diff-tree for-each-ref grep log
    list ls-files ls-tree merge-base name-rev rev-list rev-parse shortlog show show-ref status version
""")
GIT_WRITERS = names("add apply clean mv restore rm stash")
_GIT_LISTINGS = re.compile(
    r"(branch|tag|remote)( (-[arv]+|--all|--show-current|--merged|--sort=\S+))*"
    r"|(branch|tag) (-l|--list|--contains)\b.*|remote get-url .*|(stash|worktree) (list|show)\b.*"
    r"|config( --(global|local))? ((--get|--list|-l)\b.*|\w+\.[\w.]+)"
    r"|reflog( show)?( -\d+)?|submodule status|symbolic-ref( --short)? HEAD|"
)
_GIT_VALUED = names("-C -c --git-dir --work-tree --namespace --config-env")
RECIF_READERS = re.compile(
    r"(diff|doctor|monitor|scan|memory (show|search|tickets)|team (check|templates))\b|$"
)

OUTREACH = re.compile(
    r"(uv )?pip (un)?install|uv (tool install|publish)|(cargo|go) install"
    r"|(npm|pnpm|bun) (i|install|add) (-g|--global)\b"
    r"|(npm|pnpm|yarn|bun|cargo|poetry|pdm|hatch) (publish|unpublish|login)|mvn deploy|yarn global"
)
"""Uses of a toolchain that change the machine or a registry."""


_WRITE_EVERY_OPERAND = names("chmod mkdir mkfifo mv rm rmdir tee touch truncate unlink")
_WRITE_LAST_OPERAND = names("cp install ln")
_OUTPUT_OPTIONS = {
    **dict.fromkeys(["cp", "install", "ln", "mv"], ("-t", "--target-directory")),
    **dict.fromkeys(["base64", "curl", "sort", "tree", "cc", "gcc", "g++", "clang"], ("-o", "--output")),
    "dd": ("of",),
    "find": ("-fprint", "-fprint0", "-fprintf", "-fls"),
    "git": ("--output",),
    "unzip": ("-d",),
    "wget": ("-O", "--output-document", "-P"),
}
_HIDDEN_EFFECTS = {
    **dict.fromkeys(["awk", "gawk"], r"system *\(|\bprintf?\b[^;{}]*[>|]|\| *getline|inplace|(^| )-f"),
    "fd": r"(^| )(-[a-zA-Z]*[xX]|--exec)",
    "git": r"(^| )(-c [\w.]+=|-O|--open-files-in-pager|--ext-diff)",
    "rg": r"--pre\b",
    "sed": r"(^|[ ;{/$\d])[gpI]*[wWe]( |$)|(^| )-f",
}


def git_action(arguments: list[str]) -> str:
    """Git's subcommand, or the harmless one that this use of it amounts to."""
    rest = after_options(arguments, _GIT_VALUED)
    if _GIT_LISTINGS.fullmatch(" ".join(rest)):
        return "list"
    return "restore" if rest[0] == "checkout" and "--" in rest else rest[0]


def written_by(name: str, arguments: list[str]) -> list[str]:
    """The files that a command visibly changes."""
    operands = [argument for argument in arguments if argument and not argument.startswith("-")]
    if outputs := option_values(arguments, _OUTPUT_OPTIONS.get(name, ())):
        return [output for output in outputs if output != "-"]
    if name in _WRITE_EVERY_OPERAND:
        return operands
    if name in _WRITE_LAST_OPERAND:
        return operands[-1:] if len(operands) > 1 else ["."]
    if name in ("sed", "perl") and any(re.match(r"-[nprsElz0]*i|--in-place", word) for word in arguments):
        scripts = option_values(arguments, ("-e", "--expression", "-pe")) or operands[:1]
        return [operand for operand in operands if operand not in scripts]
    if name == "find" and "-delete" in arguments:
        return [arguments[0] if arguments[0] in operands else "."]
    if name == "tar" and re.match(r"-?[a-zA-Z]*x|--extract", " ".join(arguments)):
        return option_values(arguments, ("-C", "--directory")) or ["."]
    if name in ("uniq", "xxd"):
        return [operand for operand in operands if not operand.isdigit()][1:]
    return []


def only_reads(name: str, arguments: list[str]) -> bool:
    """Whether a reading program is used without its own ways to write files or run others."""
    return not (name in _HIDDEN_EFFECTS and re.search(_HIDDEN_EFFECTS[name], " ".join(arguments)))
