demo = custom_target(
  input: 'demo.cu',
  output: 'demo',
  command: [nvcc, '-O2', '-lineinfo', '-arch=all-major', '-o', '@OUTPUT@', '@INPUT@'],
  build_by_default: true,
)
install_data('demo.cu', install_dir: get_option('datadir') / 'gputrace' / 'examples')
install_subdir('probes', install_dir: get_option('datadir') / 'gputrace' / 'examples')
