test(
  'random_twins',
  executable('test_random_twins', 'test_random_twins.c', 'twin.c', dependencies: [injector_dep, daemon_dep, cmocka_dep, test_cubins_dep]),
  depends: test_cubins,
  timeout: 120,
)

# Only scripts/fuzz builds the rest, with clang. In other build folders they serve clang-tidy.
fuzz_lib = static_library(
  'fuzz',
  'agreement.c',
  'draft.c',
  'fuzz.c',
  'mutate_chunk.c',
  'mutate_elf.c',
  'mutate_envelope.c',
  'tables.c',
  '../../client/capture/reader.c',
  dependencies: schema_dep,
  build_by_default: false,
)

ring_reader = '../../injector/channel/ring.c'

# Each one's further sources and dependencies.
fuzz_targets = {
  'capture': [['events.c'], [dependency('libxxhash')]],
  'chunks': [['events.c'], [dependency('libxxhash'), cmocka_dep]],
  'cubin': [
    [
      'twin.c', '../../client/cli.c', '../../daemon/check_code.c', '../../injector/catalogue/wire_code.c',
      '../../injector/probes/routines.c', probe_headers,
      '../../client/symbols/line_program.c', '../../client/symbols/lines.c', '../../client/symbols/name_outline.c',
      '../../client/symbols/names.c', '../../client/symbols/system_headers.c',
    ],
    [sass_dep, uthash_dep, cc.find_library('iberty', static: true), dependency('libxxhash')],
  ],
  'fatbin': [[], [binary_dep]],
  'frames': [['events.c'], [daemon_dep]],
  'ring': [[ring_reader], [cmocka_dep]],
}

# The one in tests/schema would have the whole injector built.
ring_tool = executable('ring-tool', '../schema/ring_tool.c', ring_reader, dependencies: proto_dep, build_by_default: false)

fuzz_products = [chunk_tool, ring_tool]
foreach name, parts : fuzz_targets
  fuzz_products += executable(
    'fuzz-' + name,
    'fuzz_' + name + '.c',
    parts[0],
    link_with: fuzz_lib,
    link_args: '-fsanitize=fuzzer',
    dependencies: [schema_dep, parts[1]],
    build_by_default: false,
  )
endforeach

# The seeds are small, since every run reads one whole.
fuzz_seeds = [
  ['../sass/cubins/attributes.cu', ['-arch=sm_90']],
  ['../sass/cubins/callees.cu', ['-arch=sm_90', '-rdc=true', '-dlink', '-Xnvlink=--suppress-stack-size-warning']],
  ['../sass/cubins/control_flow.cu', ['-arch=sm_90']],
  ['../sass/cubins/control_flow.cu', ['-arch=sm_75']],
  ['../sass/cubins/variables.cu', ['-arch=sm_100']],
  ['../sass/cubins/texture.ptx', ['-arch=sm_90']],
  ['../sass/test_rewriter_kernels.cu', ['-arch=sm_90a']],
  ['../symbols/inlined.cu', ['-arch=sm_80', '-G']],
  ['../symbols/inlined.cu', ['-arch=sm_120', '-lineinfo']],
  ['../gpu/programs/hopper.cu', ['-arch=sm_90a']],
  ['../gpu/probes/changes.cu', ['-arch=sm_90']],
  ['../gpu/probes/loops.cu', ['-arch=sm_90']],
  ['../../examples/probes/find_nan.cu', ['-arch=sm_90']],
]
foreach seed : fuzz_seeds
  fuzz_products += custom_target(
    input: seed[0],
    output: '@0@_@1@.cubin'.format(fs.stem(seed[0]), seed[1][0].split('=')[1]),
    command: compile_cubin + seed[1] + ['-std=c++17', '-I', meson.project_source_root(), '-I', meson.project_source_root() / 'include'],
  )
endforeach
alias_target('fuzz', fuzz_products)
