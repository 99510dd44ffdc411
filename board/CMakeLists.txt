# cstrace-board finds its helpers in board/ beside itself, both here and when installed.
include(GNUInstallDirs)
set(helpers ${PROJECT_BINARY_DIR}/board)
set(installed ${CMAKE_INSTALL_LIBEXECDIR}/cstrace)

find_library(FDT_LIBRARY fdt)
find_program(GUEST_COMPILER aarch64-linux-gnu-gcc)
# Debian's cross compiler only recommends its C library. Without one, it prints the bare name.
execute_process(COMMAND ${GUEST_COMPILER} -print-file-name=libc.a OUTPUT_VARIABLE guest_libc)
if(NOT FDT_LIBRARY OR NOT IS_ABSOLUTE "${guest_libc}")
	message(STATUS
		"Not building cstrace-board, which needs libfdt, and aarch64-linux-gnu-gcc with its libc.a")
	return()
endif()
include_directories(.)

add_library(board_plugin MODULE
	plugin/a64.c plugin/component.c plugin/cpu.c plugin/etm.c plugin/formatter.c
	plugin/packets.c plugin/plugin.c plugin/position.c plugin/ram.c plugin/record.c
	plugin/style.c plugin/tmc.c plugin/tracer.c plugin/view.c)
target_link_libraries(board_plugin PRIVATE Threads::Threads)
# It runs once for every branch that the guest executes.
target_compile_options(board_plugin PRIVATE -O2 $<$<C_COMPILER_ID:GNU>:-flto>)
target_link_options(board_plugin PRIVATE $<$<C_COMPILER_ID:GNU>:-flto>)
set_target_properties(board_plugin PROPERTIES OUTPUT_NAME plugin C_VISIBILITY_PRESET hidden)

add_library(board_owner MODULE host/owner.c)
set_target_properties(board_owner PROPERTIES OUTPUT_NAME owner)
set_target_properties(board_plugin board_owner PROPERTIES
	PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${helpers})

set(init_sources guest/command.c guest/init.c guest/mounts.c guest/state.c protocol.c)
add_custom_command(OUTPUT ${helpers}/init
	COMMAND ${GUEST_COMPILER} -std=gnu11 -O2 -static -s -Wall -Wextra -D_GNU_SOURCE -I.
		$<$<BOOL:${CSTRACE_WERROR}>:-Werror>
		-DHOST_IS_ARM64=$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>
		${init_sources} -o ${helpers}/init
	DEPENDS ${init_sources} guest/guest.h protocol.h support.h truth.h
	WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
	COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(board_init DEPENDS ${helpers}/init)
configure_file(cstrace-board-fetch ${helpers}/cstrace-board-fetch COPYONLY)

add_executable(cstrace-board
	host/device_tree.c host/files.c host/initramfs.c host/keeper.c host/main.c host/options.c
	host/parts.c host/pool.c host/qemu.c host/session.c protocol.c)
target_link_libraries(cstrace-board PRIVATE ${FDT_LIBRARY})
set_target_properties(cstrace-board PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(cstrace-board board_plugin board_owner board_init)

file(RELATIVE_PATH link_target
	${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/cstrace/cstrace-board)
file(CREATE_LINK ${link_target} ${helpers}/cstrace-board SYMBOLIC)
install(TARGETS cstrace-board DESTINATION ${installed})
install(TARGETS board_plugin board_owner DESTINATION ${installed}/board)
install(PROGRAMS ${helpers}/init cstrace-board-fetch DESTINATION ${installed}/board)
install(FILES ${helpers}/cstrace-board DESTINATION ${CMAKE_INSTALL_BINDIR})
