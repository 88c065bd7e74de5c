"""Whether a model is fed and decoded rightly: trials before the run, and a review after it."""
