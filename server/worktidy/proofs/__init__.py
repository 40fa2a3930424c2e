"""Has it been merged? The offline prover and its cache."""
