sources += files('conversation.c', 'pin_commands.c')
