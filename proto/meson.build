# Static archives, because the injector may link nothing but glibc.
protobuf_c_dep = dependency('libprotobuf-c', static: true)
zstd_dep = dependency('libzstd', static: true)

wire_generated = custom_target(
  'wire',
  input: 'gputrace.proto',
  output: ['gputrace.pb-c.c', 'gputrace.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

proto_lib = static_library(
  'proto',
  'access_chunk.c',
  'access_columns.c',
  'access_sort.c',
  'frame.c',
  'launch_counts.c',
  'rendezvous.c',
  'socket.c',
  wire_generated,
  dependencies: [common_dep, protobuf_c_dep, zstd_dep],
)

proto_dep = declare_dependency(
  link_with: proto_lib,
  sources: wire_generated[1],
  dependencies: [common_dep, protobuf_c_dep, zstd_dep],
)
