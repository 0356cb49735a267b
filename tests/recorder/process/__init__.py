"""The recorder in its process: start-up, forks, exits and sandboxes."""
