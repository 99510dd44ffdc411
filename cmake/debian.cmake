# `cpack` makes a .deb package of each component in install.cmake.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_VERSION ${PROJECT_VERSION})
set(CPACK_PACKAGE_CONTACT "The libcstrace maintainers" CACHE STRING "The packages' Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

function(cstrace_add_package component name description depends)
	string(TOUPPER ${component} key)
	set(CPACK_DEBIAN_${key}_PACKAGE_NAME ${name} PARENT_SCOPE)
	set(CPACK_DEBIAN_${key}_DESCRIPTION ${description} PARENT_SCOPE)
	set(CPACK_DEBIAN_${key}_PACKAGE_DEPENDS ${depends} PARENT_SCOPE)
	install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/${name} RENAME copyright
		COMPONENT ${component})
endfunction()

set(static_needs "g++ | libstdc++-dev, libbz2-dev, libdw-dev, libinih-dev, libzstd-dev")

cstrace_add_package(library libcstrace0 "The shared library." "")
cstrace_add_package(development libcstrace-dev "Headers, static libraries and build files."
	"libcstrace0 (= ${PROJECT_VERSION}), ${static_needs}")
cstrace_add_package(command cstrace "The cstrace command and the manual." "")
if(TARGET cstrace-board)
	cstrace_add_package(board cstrace-board "Emulated CoreSight hardware under a real kernel."
		"apt, kmod, qemu-system-arm, xz-utils")
	# For the toolchain file, and for other kernels and their headers.
	set(CPACK_DEBIAN_BOARD_PACKAGE_SUGGESTS "cmake, g++-aarch64-linux-gnu, make, patchelf")
endif()

include(CPack)
