sources += files(
  'agent.c', 'assignment.c', 'prompt.c', 'questions.c', 'request.c',
  'tools.c', 'voice.c',
)

subdir('harness')
subdir('memory')
