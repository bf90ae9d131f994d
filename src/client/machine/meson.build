sources += files('accounts.c', 'changes.c', 'installer.c', 'inventory.c', 'machine_commands.c')
