"""What only DEAR, UGPT and their rivals need. These are networks, so they answer with torch."""
