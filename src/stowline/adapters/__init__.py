"""Users' own problems, Gymnasium environments and Optuna, adapted to Stowline."""
