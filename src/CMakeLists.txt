file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.c *.S)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|fuzzing)/[^/]*$")
set_property(GLOBAL PROPERTY cstrace_sources ${library_sources})

# The library with its internals visible. Tests make further copies, under sanitizers.
function(cstrace_add_internal_library name)
	get_property(sources GLOBAL PROPERTY cstrace_sources)
	add_library(${name} STATIC ${ARGN} ${sources})
	set_target_properties(${name} PROPERTIES
		POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
	# Lazy binding would add to the cost of a region, and is not safe in a crash handler.
	# This sends every call through the GOT unless its declaration is hidden, so the headers on
	# a region's path say that by a pragma.
	target_compile_options(${name} PRIVATE -fno-plt)
	target_include_directories(${name} PUBLIC
		${cstrace_SOURCE_DIR}/include ${cstrace_SOURCE_DIR}/src)
	target_link_libraries(${name} PUBLIC PkgConfig::CSTRACE_NEEDS Threads::Threads)
endfunction()

cstrace_add_internal_library(cstrace_internal)

add_library(cstrace SHARED $<TARGET_OBJECTS:cstrace_internal>)
target_link_libraries(cstrace PRIVATE PkgConfig::CSTRACE_NEEDS Threads::Threads)
target_link_options(cstrace PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cstrace.map)
set_target_properties(cstrace PROPERTIES
	LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/cstrace.map VERSION ${PROJECT_VERSION} SOVERSION 0)

# An archive cannot hide what its members share, so it holds one object with the rest made local.
# That takes machine code, whatever the enclosing project says about link-time optimisation.
target_compile_options(cstrace_internal PRIVATE -fno-lto)
set_target_properties(cstrace_internal PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
add_custom_command(OUTPUT cstrace.o
	COMMAND ${PROJECT_SOURCE_DIR}/cmake/seal-object ${CMAKE_LINKER} ${CMAKE_NM} ${CMAKE_OBJCOPY}
		$<TARGET_FILE:cstrace_internal> cstrace.o
	DEPENDS cstrace_internal ../cmake/seal-object VERBATIM)
add_library(cstrace_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/cstrace.o)
target_link_libraries(cstrace_static INTERFACE PkgConfig::CSTRACE_NEEDS Threads::Threads)
set_target_properties(cstrace_static PROPERTIES OUTPUT_NAME cstrace EXPORT_NAME static)

foreach(library cstrace cstrace_static)
	target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
		"$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/bindings/cpp/include>")
	set_target_properties(${library} PROPERTIES LINKER_LANGUAGE C
		LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
		ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
add_library(cstrace::cstrace ALIAS cstrace)
add_library(cstrace::static ALIAS cstrace_static)

add_subdirectory(cli)
add_subdirectory(fuzzing)
