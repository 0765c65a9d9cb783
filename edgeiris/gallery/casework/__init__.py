"""The cases as the gallery holds them. Only this package writes the derived tables."""
