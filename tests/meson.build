cmocka_dep = dependency('cmocka')

subdir('common')
subdir('proto')
subdir('sass')
subdir('schema')
subdir('daemon')
subdir('client')
subdir('injector')
