"""Training. `job.train` puts the parts together; `loop` is the loop, and `learner` one step of it."""
