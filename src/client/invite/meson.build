sources += files('invite_commands.c')
