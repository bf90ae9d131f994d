sources += files('tunnel_commands.c')
