"""Lifelong multi-agent path finding: many robots share one floor, and never collide."""
