sources += files('config.c', 'toml.c', 'toml_scan.c')
unit_tests += {'config': files('config_test.c')}
fuzz_targets += {'toml': files('toml_fuzz.c')}
