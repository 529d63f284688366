"""The `paper` preset: SRE as Ren et al. (2018) published it."""
