sources += files('agent.c', 'connect.c', 'doctor.c', 'gate.c', 'host.c', 'join.c', 'mcp.c', 'relay.c', 'serve.c', 'subcommand.c')
sources += files('relay_flags.c')
