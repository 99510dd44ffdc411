pkg_check_modules(CSTRACE_NEEDS REQUIRED IMPORTED_TARGET GLOBAL libelf libdw zlib libzstd inih)
# The demangler of GCC's C++ runtime, which is plain C and the only part that gets linked.
target_link_libraries(PkgConfig::CSTRACE_NEEDS INTERFACE supc++)
target_link_options(PkgConfig::CSTRACE_NEEDS INTERFACE LINKER:--exclude-libs,libsupc++.a)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS *.c *.S)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/")
set_property(GLOBAL PROPERTY cstrace_sources ${library_sources})

# The library with its internals visible. Tests make further copies, under sanitizers.
function(cstrace_add_internal_library name)
	get_property(sources GLOBAL PROPERTY cstrace_sources)
	add_library(${name} STATIC ${ARGN} ${sources})
	set_target_properties(${name} PROPERTIES
		POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
	target_include_directories(${name} PUBLIC
		${cstrace_SOURCE_DIR}/include ${cstrace_SOURCE_DIR}/src)
	target_link_libraries(${name} PUBLIC PkgConfig::CSTRACE_NEEDS Threads::Threads)
endfunction()

cstrace_add_internal_library(cstrace_internal)

add_library(cstrace SHARED $<TARGET_OBJECTS:cstrace_internal>)
add_library(cstrace::cstrace ALIAS cstrace)
target_include_directories(cstrace PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cstrace PRIVATE PkgConfig::CSTRACE_NEEDS Threads::Threads)
set_target_properties(cstrace PROPERTIES
	LINKER_LANGUAGE C
	LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
	VERSION ${PROJECT_VERSION}
	SOVERSION ${PROJECT_VERSION_MAJOR})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cli/CMakeLists.txt)
	add_subdirectory(cli)
endif()
