"""Finding the behaviours that nobody labelled, as clusters of alike moments."""
