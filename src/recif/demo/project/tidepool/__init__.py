"""Small tools for tide tables."""
