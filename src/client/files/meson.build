sources += files('file_commands.c')
