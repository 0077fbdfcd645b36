access_probe_cubin = custom_target(
  input: 'accesses.cu',
  output: 'accesses_sm90.cubin',
  depfile: 'accesses_sm90.d',
  command: [
    nvcc, '-I', meson.project_source_root(), '-std=c++17', '-arch=sm_90', '-O3', '-maxrregcount=24', '-cubin',
    '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
  ],
)

access_probe_header = custom_target(
  input: access_probe_cubin,
  output: 'accesses_sm90.h',
  capture: true,
  command: [find_program(cuda_home / 'bin' / 'bin2c'), '--static', '--const', '--name', 'accesses_sm90', '@INPUT@'],
)
