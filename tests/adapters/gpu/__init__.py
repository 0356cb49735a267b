"""GPU work, mostly against tests/fake_cupti."""
