"""The `api` runtime: a small agent of our own, for any model behind an API."""
