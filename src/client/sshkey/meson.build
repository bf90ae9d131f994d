sources += files(
  'allow_list.c',
  'authorized_keys.c',
  'keygen.c',
  'own_keys.c',
  'prover.c',
  'ssh_key.c',
  'verifier.c',
)
fuzz_targets += {'authorized_keys': files('authorized_keys_fuzz.c')}
