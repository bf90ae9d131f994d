sources += files('banner.c', 'onion.c', 'program.c', 'route.c', 'table.c')
unit_tests += {'route_banner': files('banner_test.c')}
fuzz_targets += {'route_banner': files('banner_fuzz.c')}
