"""A model, its folder, and the migrations of earlier formats."""
