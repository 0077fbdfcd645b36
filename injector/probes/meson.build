probe_headers = []
foreach name : ['notes', 'records']
  cubin = custom_target(
    input: name + '.cu',
    output: name + '_sm90.cubin',
    depfile: name + '_sm90.d',
    command: [
      nvcc, '-I', meson.project_source_root(), '-std=c++17', '-arch=sm_90', '-O3', '-maxrregcount=24', '-cubin',
      '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
    ],
  )
  probe_headers += custom_target(
    input: cubin,
    output: name + '_sm90.h',
    capture: true,
    command: [find_program(cuda_home / 'bin' / 'bin2c'), '--static', '--const', '--name', name + '_sm90', '@INPUT@'],
  )
endforeach
