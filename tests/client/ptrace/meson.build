executable('load-tool', 'load_tool.c', dependencies: ptrace_dep, link_args: '-Wl,--wrap=ptrace')

# The sanitizers bring a malloc of their own, and these stand for users' programs.
plain = ['-fno-sanitize=all']
shared_module('agent-double', 'agent_double.c', c_args: plain, link_args: plain)
executable(
  'target',
  'target.c',
  'spin.S',
  c_args: plain,
  link_args: plain,
  include_directories: root_include,
  dependencies: [threads_dep, cc.find_library('dl')],
)
