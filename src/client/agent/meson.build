sources += files('agent_commands.c', 'launcher.c', 'observer.c', 'recap.c')
