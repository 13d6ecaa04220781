"""Watching frames as they come: from a stream to events."""
