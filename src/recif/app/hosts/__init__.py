"""Récif inside Claude Code, Codex and Gemini CLI."""
