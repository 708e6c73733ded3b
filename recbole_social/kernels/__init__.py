"""Compute kernels: tensors in, tensors out, with no RecBole import."""
