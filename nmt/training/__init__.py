"""Training. `trainer` has the loop and one update; `job.train` checks everything and sets them up."""
