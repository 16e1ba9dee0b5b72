"""Creates, installs, imports and publishes teams."""
