"""Hooks pytest and unittest as each is imported, so that other Python programs pay almost nothing."""

import os
import sys

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def _hook_pytest(config: "Any") -> None:
    # Unlike PYTEST_PLUGINS, this cannot reach a process that is unable to import the plugin.
    config.default_plugins = (*config.default_plugins, __package__ + ".pytest_plugin")


def _hook_unittest(unittest: "Any") -> None:
    from .unittest_hooks import install

    install(unittest)


class _Watcher:
    def __init__(self) -> None:
        self._waiting = {"_pytest.config": _hook_pytest, "unittest": _hook_unittest}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        hook = self._waiting.pop(name, None)
        if hook is None:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        self._waiting[name] = hook
        if spec is None or not hasattr(spec.loader, "path"):
            return None  # Its loader is shared with other modules.
        execute = spec.loader.exec_module

        def execute_and_hook(module: object) -> None:
            execute(module)
            try:  # noqa: SIM105
                hook(module)
            except AttributeError:
                pass  # A module of the project has that name. The check will have no results.

        spec.loader.exec_module = execute_and_hook
        return spec  # type: ignore[no-any-return]


sys.meta_path.insert(0, _Watcher())
# A shim takes its folder off PATH, and the programs that this one starts need it.
_shims = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(__file__))), "bin")
if _shims not in os.environ.get("PATH", _shims):
    os.environ["PATH"] = _shims + ":" + os.environ["PATH"]
