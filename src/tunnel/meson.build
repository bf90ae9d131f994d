sources += files('desktop.c', 'page_access.c', 'forward.c', 'loopback.c', 'novnc.c', 'services.c')
fuzz_targets += {'page_access': files('page_access_fuzz.c')}
