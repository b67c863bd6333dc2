"""Config to objects; errors to messages."""
