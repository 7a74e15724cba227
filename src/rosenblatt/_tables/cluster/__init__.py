"""Training on Dask's scheduler, by iterative parameter mixing. Only weights travel."""

try:
    import distributed  # noqa: F401
except ImportError:
    raise ImportError(
        "Training on a cluster needs the dask extra. In rosenblatt's folder, run: "
        'pip install ".[dask]"'
    ) from None
