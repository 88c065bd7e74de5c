"""The code that a cached result of inference depends on."""

from reportgen.system.fingerprints import Code

fingerprint = Code(sources=("inference", "imaging"), libraries=("numpy", "pillow")).fingerprint
