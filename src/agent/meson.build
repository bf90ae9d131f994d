sources += files(
  'agent.c', 'errand.c', 'keystrokes.c', 'prompt.c', 'questions.c', 'request.c',
  'tools.c', 'voice.c',
)

subdir('gate')
subdir('harness')
subdir('memory')
