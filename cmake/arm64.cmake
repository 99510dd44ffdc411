# Toolchain file: cross-builds for arm64 against the board's sysroot, and runs tests on the board.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

if(NOT CMAKE_C_COMPILER)
	set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
endif()
if(NOT CMAKE_CXX_COMPILER)
	set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
endif()
# Only clang reads these. It links with GCC's runtime, which clang 19 would seek in the sysroot alone.
foreach(cstrace_language ASM C CXX)
	set(CMAKE_${cstrace_language}_COMPILER_TARGET aarch64-linux-gnu)
	set(CMAKE_${cstrace_language}_COMPILER_EXTERNAL_TOOLCHAIN /usr)
endforeach()

get_filename_component(cstrace_top "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
if(EXISTS "${cstrace_top}/cstrace-board") # installed
	set(cstrace_board "${cstrace_top}/cstrace-board")
else()
	set(cstrace_board "${cstrace_top}/build/host/cstrace-board")
endif()
set(CSTRACE_BOARD "${cstrace_board}"
	CACHE FILEPATH "The program that runs arm64 programs on the board")
set(CMAKE_CROSSCOMPILING_EMULATOR "${CSTRACE_BOARD}")

execute_process(COMMAND "${cstrace_top}/board/cstrace-board-fetch" sysroot
		libc6-dev libcmocka-dev libdw-dev libelf-dev libinih-dev libzstd-dev zlib1g-dev
		${CSTRACE_BOARD_PACKAGES}
	OUTPUT_VARIABLE CMAKE_SYSROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)

set(ENV{PKG_CONFIG_SYSROOT_DIR} "${CMAKE_SYSROOT}")
set(ENV{PKG_CONFIG_LIBDIR}
	"${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig")
