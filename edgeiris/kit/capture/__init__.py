"""The operator's round, and what it saves."""
