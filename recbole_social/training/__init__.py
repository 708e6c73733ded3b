"""Trainers and evaluation."""
