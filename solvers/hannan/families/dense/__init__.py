"""Games that list every profile. Their model is `DenseGame`, which everything else can be written out as."""
