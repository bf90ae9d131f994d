sources += files(
  'arena.c', 'builtins.c', 'call.c', 'code.c', 'databases.c', 'expand.c', 'files.c', 'gate.c',
  'git.c', 'interpreters.c', 'judge.c', 'keystrokes.c', 'path.c', 'plan.c', 'rules.c', 'syntax.c', 'syntax_word.c',
  'unknown_programs.c', 'streams.c', 'walk.c', 'wrappers.c',
)
unit_tests += {'gate': files('gate_test.c'), 'plan': files('plan_test.c')}
fuzz_targets += {'gate': files('gate_fuzz.c')}
