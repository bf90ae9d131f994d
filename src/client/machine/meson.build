sources += files('machine_commands.c')
