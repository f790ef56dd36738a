cmake_minimum_required(VERSION 3.25)
project(isobit VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
if(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O2 -g) # with assertions
endif()
add_compile_definitions(_GNU_SOURCE ISOBIT_BUILD_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -ffp-contract=off -ffunction-sections -fdata-sections
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.)
# The build id names this build in the cache of compiled code.
add_link_options(-fuse-ld=lld -static-libgcc LINKER:--gc-sections,--as-needed,--build-id=fast)

find_program(CCACHE ccache)
if(CCACHE)
    set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

include(cmake/sanitizers.cmake)
include(cmake/requirements.cmake)
include(cmake/llvm.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE api_sources CONFIGURE_DEPENDS src/api/*.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM core_sources "" ${cli_sources})

# These are text that exported C starts with.
file(GLOB export_support CONFIGURE_DEPENDS src/export/support/*.h src/portable/*.h)
set_source_files_properties(src/export/text.c PROPERTIES OBJECT_DEPENDS "${export_support}")

add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC src include)
target_link_libraries(core PUBLIC llvm m pthread ${CMAKE_DL_LIBS})

set_source_files_properties(${api_sources} PROPERTIES COMPILE_OPTIONS -fvisibility=default)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
add_library(library SHARED ${api_sources})
target_link_libraries(library PRIVATE core)
# Never unloaded, because worker threads outlive every handle.
target_link_options(library PRIVATE LINKER:--version-script=${exports},--no-undefined,-z,nodelete)
set_target_properties(library PROPERTIES OUTPUT_NAME isobit SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

add_executable(isobit ${cli_sources})
# Static, so that the program starts fast and on any machine. libsndfile is loaded when a run needs it.
target_link_libraries(isobit PRIVATE -l:libpng16.a -l:libjpeg.a -l:libexif.a -l:libnettle.a ${ZLIB_LIBRARY})
if(SKBUILD)
    # The wheel's command shares the library with the extension, so that the wheel holds LLVM once.
    target_include_directories(isobit PRIVATE src include)
    target_link_libraries(isobit PRIVATE library m ${CMAKE_DL_LIBS})
    set_target_properties(isobit PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
else()
    target_link_libraries(isobit PRIVATE core)
    # At a fixed address, LLVM's tables need no relocation when the process starts.
    target_link_options(isobit PRIVATE -no-pie)
endif()

include(cmake/install.cmake)
include(cmake/python.cmake)
if(NOT SKBUILD)
    include(cmake/tests.cmake)
endif()
