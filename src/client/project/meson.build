sources += files('bring.c', 'project_commands.c', 'pull.c', 'review.c')
