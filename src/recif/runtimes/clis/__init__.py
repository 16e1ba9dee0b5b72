"""The vendors' agent CLIs, driven as subprocesses: Claude Code, Codex and Gemini CLI."""
