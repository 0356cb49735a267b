"""What `takt run` sees from outside the program."""
