"""The compiled part of the yard: masks, stack scores, rules, features and the transition."""
