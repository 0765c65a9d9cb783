"""Accounts, erasure and the other work of whoever runs the gallery."""
