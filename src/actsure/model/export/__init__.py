"""Writing a model as a folder that answers without torch."""
