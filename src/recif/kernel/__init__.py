"""The journal, the budget tree, the agent loop, approvals and hooks. It names no module."""
