"""Networks, the policy file and decoding. Nothing here needs torch."""
