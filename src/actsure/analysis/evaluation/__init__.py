"""Scoring a model, or any model's written answers, against labelled videos."""
