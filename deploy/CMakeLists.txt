# What is installed beside the programs, and the Debian packages: `main` needs `mobile`, which
# stands alone.
set(completions ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
find_program(HELP2MAN help2man)

# The completion, the man pages and the licences of the component's programs.
function(install_companions component package)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/man-${component})
  foreach(program ${ARGN})
    if(TARGET ${program})
      list(APPEND paths $<TARGET_FILE:${program}>)
      install(FILES completion.bash DESTINATION ${completions} RENAME ${program} COMPONENT ${component})
    else()
      list(APPEND paths ${program})
    endif()
  endforeach()
  if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING AND NOT LAGLOOP_SANITIZE)
    add_custom_command(OUTPUT ${folder}/${package}.1.gz DEPENDS write-man-pages.sh ${ARGN}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-man-pages.sh ${folder} ${PROJECT_VERSION} ${paths}
      COMMENT "Writing the man pages of ${package}" VERBATIM)
    add_custom_target(man-${component} ALL DEPENDS ${folder}/${package}.1.gz)
    install(DIRECTORY ${folder}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
  endif()
  set(docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${package} COMPONENT ${component})
  install(FILES ../LICENSE ${docs} RENAME copyright)
  install(FILES /usr/share/doc/librandom123-dev/copyright ${docs} RENAME copyright.random123 OPTIONAL)
endfunction()

set(shape ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/lagloop-shape)
configure_file(shape.sh ${shape} COPYONLY)
install(PROGRAMS ${shape} TYPE BIN COMPONENT mobile)
install_companions(mobile lagloop-mobile lagloop-mobile ${shape})
install(FILES systemd/lagloop@.service DESTINATION lib/systemd/system COMPONENT mobile)
if(NOT LAGLOOP_MOBILE_ONLY)
  install_companions(main lagloop lagloop lagloop-cloud)
  install(FILES ../README.md TYPE DOC COMPONENT main)
  install(DIRECTORY ../docs TYPE DOC COMPONENT main)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lagloop developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "lab for stochastic approximation under network delay")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS iproute2)
set(CPACK_DEBIAN_MOBILE_PACKAGE_NAME lagloop-mobile)
set(CPACK_DEBIAN_MOBILE_DESCRIPTION "The evaluator for a small device, alone.")
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME lagloop)
set(CPACK_DEBIAN_MAIN_DESCRIPTION "The coordinator, its tools and the cloud's evaluator.")
# dpkg-shlibdeps would settle for a slow BLAS, and cannot see the library that --live loads.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS
    "lagloop-mobile (= ${PROJECT_VERSION}), libopenblas0-serial, libmicrohttpd12")
include(CPack)
