sources += files(
  'audience.c',
  'flight.c',
  'gaps.c',
  'line_sender.c',
  'owner.c',
  'screen_sender.c',
  'script.c',
  'shell.c',
  'shell_set.c',
  'silence.c',
  'splice.c',
  'typists.c',
  'viewer.c',
  'watching.c',
)
unit_tests += {'simulation': files('simulation_test.c') + testbed}
unit_tests += {'screen_sender': files('screen_sender_test.c') + testbed}
unit_tests += {'viewer': files('viewer_test.c') + testbed}
fuzz_targets += {'room': files('room_fuzz.c') + testbed}
fuzz_targets += {'messages': files('messages_fuzz.c')}
fuzz_targets += {'classic': files('classic_fuzz.c')}

subdir('engine')
subdir('git')
subdir('task')
