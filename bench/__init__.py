"""pullarm beside its peers; see README.md."""
