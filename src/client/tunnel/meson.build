sources += files('outlets.c', 'publisher.c', 'tunnel_commands.c')
