"""Choices of people and animals, as their files have them."""
