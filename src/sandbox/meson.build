sources += files('caster.c', 'owner.c', 'splice.c', 'viewer.c')
unit_tests += {'simulation': files('simulation_test.c') + testbed}
fuzz_targets += {'room': files('room_fuzz.c') + testbed}

subdir('engine')
subdir('task')
