sources += files('door_commands.c', 'invite_commands.c')
