sources += files('ai_commands.c', 'launcher.c', 'observer.c')
