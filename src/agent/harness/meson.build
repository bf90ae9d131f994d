sources += files('gateway_server.c', 'goose.c', 'native.c', 'salvage.c', 'simple.c', 'work.c')
unit_tests += {'salvage': files('salvage_test.c')}
fuzz_targets += {'salvage': files('salvage_fuzz.c')}
