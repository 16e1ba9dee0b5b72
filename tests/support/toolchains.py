"""Real package managers, and packages for them that need no registry."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import pytest

from support.programs import need

MACHINE_RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
HOW_TO_GET = {
    "poetry": "run `make setup`",
    "pnpm": "run `make setup`",
    "uv": "run `make setup`",
    **dict.fromkeys(("bun", "jest", "vitest", "mocha", "django-admin"), "run `make setup`"),
    "node": "install Node 20 or later",
    "npm": "install Node 20 or later",
    "mvn": "install Maven",
    "cargo": "install Rust",
    "go": "install Go",
    "git-lfs": "install git-lfs",
    "git-crypt": "install git-crypt",
    "make": "install make",
}


@pytest.fixture
def tools(monkeypatch):
    """Makes the named programs usable, offline, or skips the test."""

    def provide(*programs):
        monkeypatch.setenv("PATH", str(Path(sys.prefix, "tools", "bin")), prepend=os.pathsep)
        monkeypatch.setenv("RUSTUP_HOME", MACHINE_RUSTUP)  # Its `cargo` finds the real one under HOME.
        monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
        monkeypatch.setenv("GOPROXY", "off")
        monkeypatch.setenv("npm_config_offline", "true")
        monkeypatch.setenv("npm_config_update_notifier", "false")
        monkeypatch.setenv("POETRY_KEYRING_ENABLED", "false")
        for program in programs:
            need(program, HOW_TO_GET[program])

    return provide


@pytest.fixture
def shell(project):
    """Runs a command in the user's checkout, as they would."""

    def run(command):
        done = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def pack(folder, name, version, files):
    info = f"{name}-{version}.dist-info"
    basics = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files = basics | files | {f"{info}/RECORD": ""}
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
    with ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    """The pytest that is running, packed again, and three small libraries."""
    folder = tmp_path_factory.mktemp("wheels")
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        installed = metadata.distribution(name)
        paths = [path for path in installed.files if path.parts[0] != ".." and path.suffix != ".pyc"]
        files = {str(path): path.read_binary() for path in paths if path.name != "INSTALLER"}
        pack(folder, name, installed.version, files)
    pack(folder, "colorama", "0.4", {})  # A lock file covers Windows too, where pytest wants it.
    for name in ("kelp", "coral", "urchin"):
        pack(folder, name, "1.0", {f"{name}.py": f"NAME = {name!r}\n"})
    return folder


@pytest.fixture
def wheels(wheelhouse, monkeypatch):
    for tool in ("PIP", "UV"):
        monkeypatch.setenv(f"{tool}_FIND_LINKS", str(wheelhouse))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_COMPILE", "0")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    (settings := Path.home() / ".config" / "uv").mkdir(parents=True, exist_ok=True)
    (settings / "uv.toml").write_text("no-index = true\n")
    return wheelhouse
