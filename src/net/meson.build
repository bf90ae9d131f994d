sources += files(
  'address.c',
  'address_local.c',
  'authorities.c',
  'backoff.c',
  'conn.c',
  'dial.c',
  'exchange.c',
  'http.c',
  'libcurl.c',
  'libcurl_loader.c',
  'listener.c',
  'packet.c',
  'proxy.c',
  'send_queue.c',
  'tls.c',
  'tls_server.c',
  'url.c',
  'websocket.c',
  'ws.c',
  'ws_client.c',
)
unit_tests += {'net': files('net_test.c')}
fuzz_targets += {'http': files('http_fuzz.c'), 'ws': files('ws_fuzz.c')}
