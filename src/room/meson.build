sources += files('authority.c', 'carry.c', 'chat.c', 'custody.c', 'hooks.c', 'kick.c', 'pace.c', 'room.c', 'roster.c', 'status.c', 'stream.c', 'task.c', 'task_changes.c', 'task_messages.c', 'task_programs.c')
unit_tests += {'stream': files('stream_test.c'), 'task_messages': files('task_messages_test.c')}

testbed = files('testbed.c')
unit_tests += {'room': files('room_test.c') + testbed}
unit_tests += {'names': files('names_test.c') + testbed}

lookalikes = generator(python, arguments: ['@INPUT@', 'c'], output: '@BASENAME@.c', capture: true)
sources += [files('look.c'), lookalikes.process(meson.project_source_root() / 'scripts/lookalikes.py')]

sources += files('pins.c')
unit_tests += {'pins': files('pins_test.c') + testbed}
fuzz_targets += {'pins': files('pins_fuzz.c') + testbed}

sources += files('door_store.c', 'entering.c', 'members.c', 'porch.c', 'tickets.c')
unit_tests += {'door': files('door_steps.c', 'door_test.c') + testbed}
tools += {'door': files('door_steps.c', 'door_tool.c') + testbed}
unit_tests += {'door_simulation': files('door_simulation_test.c') + testbed}
fuzz_targets += {'door': files('door_fuzz.c') + testbed}
