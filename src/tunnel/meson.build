sources += files('desktop.c', 'doorman.c', 'forward.c', 'loopback.c', 'novnc.c', 'services.c')
fuzz_targets += {'doorman': files('doorman_fuzz.c')}
