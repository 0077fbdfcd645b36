sass_lib = static_library(
  'sass',
  'cfg.c',
  'cfg_depths.c',
  'cubin.c',
  'cubin/attributes.c',
  'cubin/bindings.c',
  'cubin/elf_draft.c',
  'cubin/elf_reader.c',
  'cubin/index.c',
  'cubin/moves.c',
  'cubin/parameters.c',
  'cubin/resources.c',
  'cubin_edit.c',
  'loops.c',
  dependencies: common_dep,
)
sass_dep = declare_dependency(link_with: sass_lib, dependencies: common_dep)
