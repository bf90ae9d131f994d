sources += files('ai_commands.c', 'observer.c')
