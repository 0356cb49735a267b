"""The stored profile: that it survives a kill, keeps secrets, and opens in later releases."""
