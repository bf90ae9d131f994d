sources += files('arguments.c', 'journal.c', 'rpc.c')
unit_tests += {'journal': files('journal_test.c')}
fuzz_targets += {'rpc': files('rpc_fuzz.c')}
