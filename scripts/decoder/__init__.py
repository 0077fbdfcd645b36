"""Generates the decoder's tables by asking nvdisasm about synthetic instruction words. See docs/decoder.md."""
