producer_lib = static_library('producer', 'producer.c', dependencies: common_dep)

foreach name : ['drain', 'occupancy', 'ring']
  program = executable('test_' + name, 'test_' + name + '.c', link_with: producer_lib, dependencies: [injector_dep, cmocka_dep])
  test(name, program, timeout: 120)
endforeach
