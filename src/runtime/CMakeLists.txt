target_sources(treadle-objects PRIVATE
  buffer.c commands.c device.c hazards.c launch.c pipelines.c plan.c profile.c)
