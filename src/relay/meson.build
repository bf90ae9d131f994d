sources += files(
  'chat_log.c',
  'limits.c',
  'metrics.c',
  'peer.c',
  'privilege.c',
  'relay.c',
  'relay_room.c',
  'request.c',
  'server.c',
  'table.c',
)
unit_tests += {'server': files('server_test.c')}

subdir('classic')
subdir('page')
