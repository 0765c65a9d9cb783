"""What the kit owes the gallery, and what it learns from it."""
