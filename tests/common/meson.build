foreach name : ['duration', 'selection', 'shell']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [common_dep, cmocka_dep]))
endforeach
