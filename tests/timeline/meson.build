timeline_rig = shared_library(
  'gputrace-rig',
  'rig.c',
  timeline_sources,
  '../../injector/delivery.c',
  '../../injector/diagnostics.c',
  '../../injector/forks.c',
  '../../injector/greeting.c',
  '../../injector/log.c',
  '../../injector/settings.c',
  '../../injector/threads.c',
  '../../injector/waits.c',
  '../../injector/tool.c',
  '../../injector/trust.c',
  '../../injector/uplink.c',
  link_args: '-Wl,--exclude-libs,ALL',
  dependencies: [sass_dep, proto_dep, uthash_dep, cuda_headers_dep, threads_dep, cc.find_library('iberty', static: true)],
)

executable(
  'timeline-program',
  'program.c',
  link_with: timeline_rig,
  export_dynamic: true,
  dependencies: [common_dep, uthash_dep, cuda_headers_dep, threads_dep],
)
