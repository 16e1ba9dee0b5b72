"""Turns documents into text and text into documents, and checks what they state against their sources."""
