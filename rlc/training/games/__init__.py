"""Training several learners in one game."""
