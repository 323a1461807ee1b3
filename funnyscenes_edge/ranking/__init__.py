"""Candidate clips, their scores and the guardrail."""
