# Each source becomes NAME.cubin, NAME_debug.cubin (-G), NAME_unlinked.cubin (-rdc) and NAME_linked.cubin.
nvlink = find_program(cuda_home / 'bin' / 'nvlink')
compile_cubin = [nvcc, '-cubin', '-Xptxas=--suppress-stack-size-warning', '-o', '@OUTPUT@', '@INPUT@']

test_cubins = []
foreach name : ['callees', 'control_flow', 'variables']
  source = name + '.cu'
  unlinked = custom_target(
    input: source,
    output: name + '_unlinked.cubin',
    command: compile_cubin + ['-arch=sm_90', '-rdc=true'],
  )
  test_cubins += [
    unlinked,
    custom_target(input: source, output: name + '.cubin', command: compile_cubin + ['-arch=sm_90']),
    custom_target(input: source, output: name + '_debug.cubin', command: compile_cubin + ['-arch=sm_90', '-G']),
    custom_target(
      input: unlinked,
      output: name + '_linked.cubin',
      command: [nvlink, '-arch=sm_90', '--suppress-stack-size-warning', '-o', '@OUTPUT@', '@INPUT@'],
    ),
  ]
endforeach
test_cubins += [
  custom_target(input: 'parameters.cu', output: 'parameters.cubin', command: compile_cubin + ['-arch=sm_90']),
  custom_target(input: 'texture.ptx', output: 'texture.cubin', command: compile_cubin + ['-arch=sm_90']),
  custom_target(input: 'attributes.cu', output: 'attributes.cubin', command: compile_cubin + ['-arch=sm_90']),
  custom_target(input: 'variables.cu', output: 'variables_sm_80.cubin', command: compile_cubin + ['-arch=sm_80']),
  custom_target(input: 'variables.cu', output: 'variables_sm_100.cubin', command: compile_cubin + ['-arch=sm_100']),
]

test_cubins_dep = declare_dependency(compile_args: '-DTEST_CUBINS="@0@"'.format(meson.current_build_dir()))
