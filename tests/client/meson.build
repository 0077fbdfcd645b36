test(
  'nvbit-operands',
  executable(
    'test-nvbit-operands',
    'test_nvbit_operands.c',
    meson.project_source_root() / 'client' / 'nvbit' / 'operands.c',
    include_directories: root_include,
    dependencies: cmocka_dep,
  ),
)

subdir('ptrace')
