sources += files('look_commands.c', 'recorder.c')
