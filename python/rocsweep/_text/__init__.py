"""Numbers, tables and words as text. It knows nothing of results."""
