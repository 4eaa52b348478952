lagloop_module(study analysis coordinator ensemble scenarios web)
file(GLOB parts CONFIGURE_DEPENDS report/*.c live/*.c sweep/*.c reproduce/*.c)
target_sources(study PRIVATE ${parts})
