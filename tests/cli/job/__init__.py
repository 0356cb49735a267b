"""`takt run` under MPI launchers and Slurm."""
