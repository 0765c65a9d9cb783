"""Taking in what kits send, and telling them what is new."""
