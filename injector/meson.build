subdir('probes')

injector_lib = static_library(
  'injector',
  'activity.c',
  'catalogue/devices.c',
  'catalogue/functions.c',
  'catalogue/kernels.c',
  'catalogue/modules.c',
  'catalogue/wire_code.c',
  'channel/channel.c',
  'channel/drain.c',
  'channel/ring.c',
  'collector.c',
  'contexts.c',
  'diagnostics.c',
  'greeting.c',
  'harvest.c',
  'hooks/hooks.c',
  'hooks/launch.c',
  'hooks/launch_call.c',
  'hooks/streams.c',
  'hooks/teardown.c',
  'launches.c',
  'nvidia.c',
  'settings.c',
  'skip.c',
  'threads.c',
  'twins/image.c',
  'twins/module_state.c',
  'twins/occupancy.c',
  'twins/quiet.c',
  'twins/slots.c',
  'twins/twins.c',
  'uplink.c',
  'wire_launch.c',
  access_probe_header,
  c_args: '-DXXH_INLINE_ALL',
  dependencies: [sass_dep, proto_dep, uthash_dep, cuda_headers_dep],
)

injector_dep = declare_dependency(
  link_with: injector_lib,
  dependencies: [
    sass_dep, proto_dep, uthash_dep, cuda_headers_dep, threads_dep,
    cc.find_library('iberty', static: true),
  ],
)

injector = shared_library(
  'gputrace',
  'entry.c',
  dependencies: injector_dep,
  # Never unloaded, since its threads and exit handlers outlast the driver's use of it.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,nodelete'],
  link_depends: 'exports.map',
  build_rpath: cupti_library_dir,
  install_rpath: '$ORIGIN/gputrace',
  install: true,
)
