sources += files('accounts.c', 'installer.c', 'inventory.c', 'machine_commands.c')
