"""The choices that a user can make. Each is declared once, and its flag and its line in the manual follow from that."""
