"""PPO and the training run around it. This is the only package that imports torch.

To read the algorithm, start at `ppo`, and go on to `advantages`, `buffer` and `rollouts`.
`learner` alternates between collecting and updating, and `run` adds validation and checkpoints.
`threads`, `distributed` and `data_parallel` share out the work.
"""
