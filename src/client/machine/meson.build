sources += files('accounts.c', 'changes.c', 'ending.c', 'installer.c', 'inventory.c', 'machine_commands.c')
