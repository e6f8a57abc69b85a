"""From agents to answers: greedy, sampled and beam decoding, and annealing."""
