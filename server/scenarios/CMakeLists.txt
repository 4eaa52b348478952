lagloop_module(scenarios scenario)
file(GLOB built_in CONFIGURE_DEPENDS *.json)
lagloop_embed(scenarios BUILT_IN_SCENARIOS ${built_in})
