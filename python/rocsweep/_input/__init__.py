"""From a user's column, in any container, to the arrays that the core reads."""
