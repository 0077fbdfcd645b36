producer_lib = static_library('producer', 'producer.c', dependencies: common_dep)

foreach name : ['drain', 'occupancy', 'ring', 'uplink']
  program = executable('test_' + name, 'test_' + name + '.c', link_with: producer_lib, dependencies: [injector_dep, cmocka_dep])
  test(name, program, timeout: 120)
endforeach

subdir('double')

rival = shared_library('rival', 'rival.c', link_with: cupti_double, dependencies: cuda_headers_dep)
children_test = executable('test_children', 'test_children.c', link_with: rival, dependencies: [injector_dep, cmocka_dep])
test('children', children_test, timeout: 120)

executable(
  'cuda-host',
  'host/code.c',
  'host/forks.c',
  'host/launch.c',
  'host/lingering.c',
  'host/main.c',
  link_with: driver_double,
  dependencies: [common_dep, cuda_headers_dep, threads_dep],
)

foreach name, options : {
  'first': ['-arch=sm_90', '-DVARIANT=1'],
  'lined': ['-arch=sm_90', '-DVARIANT=1', '-lineinfo'],
  'second': ['-arch=sm_90', '-DVARIANT=2'],
  'thor': ['-arch=sm_110', '-DVARIANT=3'],
}
  custom_target(
    input: 'kernels.cu',
    output: name + '.cubin',
    command: [nvcc, '-cubin', options, '-o', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  )
endforeach
