"""Everything replaceable. The built-in modules use the same hooks as a user's."""
