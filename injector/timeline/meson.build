timeline_sources = files(
  'allocations.c',
  'call_sites.c',
  'copies.c',
  'events.c',
  'names.c',
  'nvtx.c',
  'ranges.c',
  'timeline.c',
)
