"""`jamedge demo`: the whole pipeline on a simulated fleet (extras `hub` and `plot`)."""
