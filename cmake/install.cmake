# What `cmake --install` installs. Every path in it is relative, so the result can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cstrace)

install(TARGETS cstrace EXPORT cstrace-shared
	LIBRARY COMPONENT library NAMELINK_COMPONENT development
	INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS cstrace_static EXPORT cstrace-static
	ARCHIVE COMPONENT development
	INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS cstrace_afl cstrace_libfuzzer EXPORT cstrace-fuzzing ARCHIVE COMPONENT development)
install(DIRECTORY include/ bindings/cpp/include/ TYPE INCLUDE COMPONENT development)
install(TARGETS cstrace_command COMPONENT command)
install(DIRECTORY docs/ TYPE DOC COMPONENT command)

foreach(export cstrace-shared cstrace-static cstrace-fuzzing)
	install(EXPORT ${export} NAMESPACE cstrace:: DESTINATION ${package_folder}
		COMPONENT development)
endforeach()
write_basic_package_version_file(cstrace-config-version.cmake
	VERSION ${PROJECT_VERSION} COMPATIBILITY SameMajorVersion)
install(FILES cmake/cstrace-config.cmake cmake/needs.cmake cmake/CstraceTesting.cmake
	src/fuzzing/libfuzzer-runtime.cmake ${PROJECT_BINARY_DIR}/cstrace-config-version.cmake
	DESTINATION ${package_folder} COMPONENT development)

file(RELATIVE_PATH include_from_pkgconfig
	${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN cstrace_needs " " requires)
configure_file(cmake/cstrace.pc.in cstrace.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cstrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
	COMPONENT development)

# Makes the man page NAME.SECTION from a page of the manual.
function(cstrace_install_man_page name section page component summary)
	set(output ${PROJECT_BINARY_DIR}/${name}.${section})
	add_custom_command(OUTPUT ${output}
		COMMAND ${PROJECT_SOURCE_DIR}/cmake/man-page ${page} ${output} ${summary} ${PROJECT_VERSION}
		DEPENDS ${page} cmake/man-page
		WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
	add_custom_target(cstrace_man_${name} ALL DEPENDS ${output})
	install(FILES ${output} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} COMPONENT ${component})
endfunction()

find_program(CSTRACE_LOWDOWN lowdown)
if(CSTRACE_LOWDOWN)
	cstrace_install_man_page(cstrace 1 docs/commands.md command
		"decode, profile and export CoreSight traces")
	cstrace_install_man_page(libcstrace 3 docs/api.md development
		"trace the running program through Arm CoreSight")
else()
	message(STATUS "Not building man pages, which need lowdown")
endif()

if(TARGET cstrace-board)
	# The toolchain file finds the board and its fetch script from here.
	install(FILES cmake/arm64.cmake DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/cstrace/cmake
		COMPONENT board)
	if(CSTRACE_LOWDOWN)
		cstrace_install_man_page(cstrace-board 1 docs/board.md board
			"run an arm64 program on emulated CoreSight hardware")
	endif()
endif()
