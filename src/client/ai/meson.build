sources += files('ai_commands.c')
