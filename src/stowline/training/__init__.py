"""PPO and the training run around it. The only package that imports torch."""
