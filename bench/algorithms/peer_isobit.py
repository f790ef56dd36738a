"""The algorithms in isobit, through its Python package."""

from pathlib import Path

from programs import peer_isobit

VERSION = peer_isobit.VERSION
sort, table, planar, interleaved, poisson, fft = (
    peer_isobit.scene(name, Path(__file__).resolve().parent)
    for name in ("sort", "table", "planar", "interleaved", "poisson", "fft")
)
table_tuned = table
