common_lib = static_library(
  'common',
  'bytes.c',
  'failure.c',
  'option_value.c',
  'selection.c',
  'shell.c',
  include_directories: root_include,
)
common_dep = declare_dependency(link_with: common_lib, include_directories: root_include)
