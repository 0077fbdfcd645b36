subdir('cubins')

foreach name : ['cfg', 'cubin', 'cubin_edit', 'loops']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [sass_dep, cmocka_dep, test_cubins_dep])
  test(name, program, depends: test_cubins, timeout: 120)
endforeach

executable('cubin_tool', 'cubin_tool.c', dependencies: sass_dep)
executable('test_decoder_tool', 'test_decoder_tool.c', dependencies: sass_dep)
executable('rewrite_tool', 'rewrite_tool.c', dependencies: sass_dep)
