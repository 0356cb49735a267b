"""Opening a profile, whole or not."""
