"""Many runs and what comes of them: sweeps, saved results and statistics."""
