"""Clients of the places where issues and pull requests live: GitHub, and Gitea or Forgejo."""
