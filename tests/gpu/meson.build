# Built everywhere, so that a machine without a GPU still checks that they compile.
foreach name : ['accesses', 'counts', 'guest']
  custom_target(
    input: 'programs' / name + '.cu',
    output: name,
    depend_files: 'programs/check.cuh',
    command: [nvcc, '-O3', '-std=c++17', '-arch=sm_90', '-o', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  )
endforeach

if fs.exists(cuda_home / 'include' / 'cublas_v2.h')
  custom_target(
    input: meson.project_source_root() / 'bench' / 'suite.cu',
    output: 'suite',
    command: [
      nvcc, '-O3', '-arch=sm_90', '-lineinfo', '-o', '@OUTPUT@', '@INPUT@', '-lcublas',
      '-Xlinker=-rpath,' + cuda_home / 'lib64',
    ],
    build_by_default: true,
  )
endif
