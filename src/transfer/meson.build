sources += files('job.c', 'name.c', 'notes.c', 'offer.c', 'receiver.c', 'recipient.c', 'sender.c', 'sink.c', 'source.c', 'unpack.c', 'walk.c')
