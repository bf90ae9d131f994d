sources += files(
  'agent.c', 'errand.c', 'prompt.c', 'questions.c', 'request.c',
  'tools.c', 'voice.c',
)

subdir('harness')
subdir('memory')
