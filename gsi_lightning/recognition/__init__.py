"""A trained model in use: embed, enroll, identify, explain and export."""
