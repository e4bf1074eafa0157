"""Arrays in, arrays out: distributions and the methods that fit them."""
