sqlite_dep = dependency('sqlite3')
schema_dep = declare_dependency(dependencies: [sqlite_dep, common_dep])
