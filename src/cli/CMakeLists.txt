file(GLOB command_sources CONFIGURE_DEPENDS *.c)
set_property(GLOBAL PROPERTY cstrace_command_sources ${command_sources})

add_executable(cstrace_command ${command_sources})
target_compile_definitions(cstrace_command PRIVATE CSTRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(cstrace_command PRIVATE cstrace_internal)
set_target_properties(cstrace_command PROPERTIES
	OUTPUT_NAME cstrace
	RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
