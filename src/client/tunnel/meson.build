sources += files('tunnel_ends.c', 'publisher.c', 'tunnel_commands.c')
