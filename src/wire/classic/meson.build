sources += files(
  'agents.c',
  'base64.c',
  'carry.c',
  'cast.c',
  'classic.c',
  'fernet.c',
  'fields.c',
  'inbox.c',
  'login.c',
  'offers.c',
  'offers_in.c',
  'offers_out.c',
  'people.c',
  'srp.c',
  'talk.c',
  'watch.c',
)
unit_tests += {'classic_crypto': files('crypto_test.c')}
