sources += files('web.c', 'no_assets.c')
