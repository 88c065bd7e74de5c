"""The code that a cached result of inference depends on."""

from reportgen.system.cache import Cache
from reportgen.system.fingerprints import Code

__all__ = ["Cache", "fingerprint"]

fingerprint = Code(sources=("inference", "imaging"), libraries=("numpy", "pillow")).fingerprint
