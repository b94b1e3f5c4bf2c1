"""Problems in which several learners act at once."""
