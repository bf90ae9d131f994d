spawn_sources = files('../platform_linux.c', 'spawn.c', 'words.c')
sources += spawn_sources + files('collect.c', 'foreground.c', 'process.c', 'split.c')
unit_tests += {'process': files('process_test.c')}
