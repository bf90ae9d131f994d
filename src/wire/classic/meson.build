sources += files('base64.c', 'fernet.c', 'fields.c', 'srp.c')
unit_tests += {'classic_crypto': files('crypto_test.c')}
