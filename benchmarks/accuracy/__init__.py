"""How well the models and recipes do, and the experiments behind the results pages."""
