"""Content encodings, written the way a streaming server does: each piece can be decoded as it arrives."""

import zlib

import brotli
import zstandard

CODINGS = ("gzip", "deflate", "br", "zstd")


def compressor(coding):
    """A function that encodes one piece, and one that ends the body."""
    if coding in ("gzip", "deflate"):
        z = zlib.compressobj(wbits=31 if coding == "gzip" else 15)
        return lambda data: z.compress(data) + z.flush(zlib.Z_SYNC_FLUSH), z.flush
    if coding == "br":
        b = brotli.Compressor(quality=4)
        return lambda data: b.process(data) + b.flush(), b.finish
    if coding == "zstd":
        s = zstandard.ZstdCompressor().compressobj()
        return lambda data: s.compress(data) + s.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK), s.flush
    return lambda data: data, lambda: b""


def compress(data, coding):
    piece, end = compressor(coding)
    return piece(data) + end()
