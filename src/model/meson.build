sources += files(
  'anthropic.c', 'catalog.c', 'chat.c', 'conversation.c', 'decoder.c', 'dialect.c', 'discover.c',
  'draft.c', 'embed.c', 'endpoint.c', 'failure.c', 'fetch.c', 'framer.c', 'gateway.c', 'model_job.c',
  'json_text.c', 'keyring.c', 'models_file.c', 'ollama.c', 'openai.c', 'profile.c', 'scrub.c',
  'gateway_filter.c', 'tally.c', 'think.c',
)
tools += {'model': files('model_tool.c')}
unit_tests += {
  'conversation': files('conversation_test.c'),
  'decoder': files('decoder_test.c'),
  'endpoint': files('endpoint_test.c'),
  'failure': files('failure_test.c'),
}
fuzz_targets += {'decoder': files('decoder_fuzz.c')}
