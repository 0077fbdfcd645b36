foreach name : ['access_chunk', 'access_format', 'frame', 'launch_counts', 'socket']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [proto_dep, cmocka_dep]), timeout: 120)
endforeach
