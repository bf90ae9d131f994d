sources += files(
  'attach.c',
  'background.c',
  'control.c',
  'drive_hold.c',
  'idle_end.c',
  'listener.c',
  'loan.c',
  'missed.c',
  'rooms.c',
)
