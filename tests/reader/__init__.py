"""What reads a profile."""
