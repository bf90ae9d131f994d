sources += files('keywords.c', 'memory.c', 'recall.c')
