exits 3 examples/nightly
