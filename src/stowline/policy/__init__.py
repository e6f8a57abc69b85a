"""Networks and the policy file. Nothing here needs torch."""
