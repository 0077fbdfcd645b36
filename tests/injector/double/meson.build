# The injector loads these in place of NVIDIA's when this folder is in LD_LIBRARY_PATH.
double_deps = [cuda_headers_dep, threads_dep, uthash_dep]

driver_double = shared_library(
  'cuda',
  'calls.c',
  'captures.c',
  'contexts.c',
  'graphs.c',
  'image.c',
  'kernel.c',
  'launches.c',
  'libraries.c',
  'memory.c',
  'modules.c',
  'streams.c',
  'twin.c',
  'twin_counters.c',
  'twin_records.c',
  'unmodelled.c',
  self_test_model,
  soversion: 1,
  include_directories: root_include,
  link_with: producer_lib,
  dependencies: double_deps,
)

cupti_double = shared_library(
  'cupti',
  'cupti.c',
  soversion: 13,
  include_directories: root_include,
  link_with: driver_double,
  dependencies: double_deps,
)
