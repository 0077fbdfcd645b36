executable('read-tool', 'read_tool.c', dependencies: schema_dep)
