sources += files(
  'digest.c', 'disk.c', 'git_config.c', 'git_guard.c', 'hard_links.c', 'job.c', 'name.c', 'notes.c', 'offer.c',
  'receiver.c', 'recipient.c', 'remover.c', 'sender.c', 'sink.c', 'source.c', 'standing.c', 'unpack.c', 'walk.c',
)
unit_tests += {'git_config': files('git_config_test.c')}
fuzz_targets += {'git_config': files('git_config_fuzz.c')}
