"""Finding the moments that are like an example, or that fit some words."""
