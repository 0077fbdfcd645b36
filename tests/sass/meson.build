subdir('cubins')

foreach name : ['cfg', 'cubin', 'cubin_edit', 'loops']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [sass_dep, cmocka_dep, test_cubins_dep])
  test(name, program, depends: test_cubins, timeout: 120)
endforeach

executable('cubin_tool', 'cubin_tool.c', dependencies: sass_dep)
executable('test_decoder_tool', 'test_decoder_tool.c', dependencies: sass_dep)
executable('memory_tool', 'memory_tool.c', dependencies: sass_dep)
executable('rewrite_tool', 'rewrite_tool.c', dependencies: sass_dep)
executable('user_probe_tool', 'user_probe_tool.c', dependencies: sass_dep)
executable('test_encodings_tool', 'test_encodings_tool.c', dependencies: sass_dep)

twin_inputs = []
foreach name, options : {'kernels': [], 'kernels_debug': ['-G'], 'probes': []}
  twin_inputs += custom_target(
    input: 'test_rewriter_@0@.cu'.format(name.split('_')[0]),
    output: 'test_rewriter_@0@.cubin'.format(name),
    depfile: 'test_rewriter_@0@.d'.format(name),
    command: compile_cubin + options + ['-arch=sm_90a', '-I', meson.project_source_root(), '-MD', '-MF', '@DEPFILE@'],
    build_by_default: true,
  )
endforeach

twin_inputs += custom_target(
  input: '../gpu/programs/probed_kernels.cu',
  output: 'probed_kernels.cubin',
  command: compile_cubin + ['-arch=sm_90'],
  build_by_default: true,
)
foreach folder, names : {
  'examples/probes': ['find_nan', 'mem_printf', 'mov_replace', 'threadhist'],
  'tests/gpu/probes': ['changes', 'crowded', 'identity', 'loops', 'operands', 'wrong_mov'],
}
  foreach name : names
    twin_inputs += custom_target(
      input: meson.project_source_root() / folder / name + '.cu',
      output: 'probe_@0@.cubin'.format(name),
      depend_files: meson.project_source_root() / 'include/gputrace/probe.cuh',
      command: compile_cubin + ['-arch=sm_90', '-std=c++17', '-Werror=all-warnings', '-I', meson.project_source_root() / 'include'],
      build_by_default: true,
    )
  endforeach
endforeach

program = executable(
  'test_out_of_memory',
  'test_out_of_memory.c',
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup',
  dependencies: [sass_dep, cmocka_dep, test_cubins_dep],
)
test('out_of_memory', program, depends: [test_cubins, twin_inputs, probe_headers], timeout: 120)
