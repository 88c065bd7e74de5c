"""Whether a model is fed and decoded rightly: trials on a few labelled images before the run."""
