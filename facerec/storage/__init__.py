"""The file of a recogniser, a PCA or a denoiser: what is stored, and the migrations."""
