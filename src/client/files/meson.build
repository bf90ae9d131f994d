sources += files('ferry.c', 'file_commands.c')
