sources += files('gateway_server.c', 'goose.c', 'native.c', 'salvage.c', 'simple.c', 'work.c')
