"""Files of arrays (.npz, .npy, .mat and HDF5) as named variables, for images and for tables."""
