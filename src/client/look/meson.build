sources += files('look_commands.c')
