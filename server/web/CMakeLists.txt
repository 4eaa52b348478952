lagloop_package(libmicrohttpd)
lagloop_module(web results PkgConfig::libcrypto PkgConfig::libmicrohttpd Threads::Threads)

set(LAGLOOP_PLOTLY "" CACHE FILEPATH "plotly-cartesian.min.js, in place of the one that npm fetches")
if(LAGLOOP_PLOTLY)
  set(plotly ${LAGLOOP_PLOTLY})
else()
  find_program(NPM npm)
  if(NOT NPM)
    message(FATAL_ERROR "Plotly comes from npm: install npm, or pass -DLAGLOOP_PLOTLY=FILE")
  endif()
  set(plotly ${CMAKE_CURRENT_BINARY_DIR}/plotly.js)
  set(manifests ${CMAKE_CURRENT_SOURCE_DIR}/package.json ${CMAKE_CURRENT_SOURCE_DIR}/package-lock.json)
  add_custom_command(OUTPUT ${plotly} DEPENDS ${manifests} COMMENT "Fetching Plotly" VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
    COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund
            --no-update-notifier --loglevel=error
    COMMAND ${CMAKE_COMMAND} -E copy node_modules/plotly.js-cartesian-dist-min/plotly-cartesian.min.js ${plotly})
endif()

file(GLOB modules CONFIGURE_DEPENDS page/*.js)
lagloop_embed(web PAGE_PLOTLY ${plotly})
lagloop_embed(web PAGE_STYLES ${CMAKE_CURRENT_SOURCE_DIR}/page/style.css ${CMAKE_CURRENT_SOURCE_DIR}/page/live.css)
lagloop_embed(web PAGE_MODULES ${modules})
