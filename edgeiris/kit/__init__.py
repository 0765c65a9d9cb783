"""The field kit."""
