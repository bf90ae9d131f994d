sources += files('acp.c', 'acp_call.c', 'dialogue.c', 'program.c')
sources += files('gateway_server.c', 'goose.c', 'native.c', 'salvage.c', 'simple.c', 'work.c')
unit_tests += {'acp': files('acp_test.c'), 'salvage': files('salvage_test.c')}
fuzz_targets += {'acp': files('acp_fuzz.c'), 'salvage': files('salvage_fuzz.c')}
