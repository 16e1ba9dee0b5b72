"""One reader for each format. Each yields the lines of a text form, and is imported only when needed."""
