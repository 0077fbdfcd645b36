executable('read-tool', 'read_tool.c', dependencies: schema_dep)
executable('ring-tool', 'ring_tool.c', dependencies: injector_dep)
