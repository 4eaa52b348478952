lagloop_package(libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.proto)
foreach(schema ${schemas})
  string(REPLACE ".proto" ".pb-c" stem ${schema})
  add_custom_command(
    OUTPUT ${stem}.c ${stem}.h
    COMMAND ${PROTOC_C} --c_out=. -I${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${schema}
    DEPENDS ${schema})
  list(APPEND generated ${stem}.c)
endforeach()
add_library(proto STATIC ${generated})
target_include_directories(proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(proto PUBLIC PkgConfig::libprotobuf-c)
