sources += files('keywords.c', 'memory.c', 'recall.c')
unit_tests += {'memory': files('memory_test.c')}
