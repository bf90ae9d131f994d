sources += files('following.c', 'hosting.c', 'reach.c', 'route_commands.c')
