sources += files('classic_relay.c', 'door.c', 'login_rate.c', 'members.c')
unit_tests += {'login_rate': files('login_rate_test.c')}
