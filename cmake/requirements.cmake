# Names every missing header and tool at once, for builds that do not go through the Makefile, such as pip's.

set(missing_packages "")

function(require_header header package)
    string(MAKE_C_IDENTIFIER "FOLDER_OF_${header}" found)
    find_path(${found} ${header} HINTS ${ARGN})
    if(NOT ${found})
        set(missing_packages ${missing_packages} ${package} PARENT_SCOPE)
    endif()
endfunction()

function(is_recent_llvm accepted candidate)
    execute_process(COMMAND ${candidate} --version OUTPUT_VARIABLE version)
    execute_process(COMMAND ${candidate} --includedir OUTPUT_VARIABLE includes OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NOT version VERSION_GREATER_EQUAL 19 OR NOT EXISTS "${includes}/llvm-c/Orc.h")
        set(${accepted} FALSE PARENT_SCOPE)
    endif()
endfunction()

find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config
             VALIDATOR is_recent_llvm)
set(has_llvm TRUE)
is_recent_llvm(has_llvm ${LLVM_CONFIG})
if(NOT has_llvm)
    list(APPEND missing_packages llvm-19-dev g++)
    set(about_llvm "It needs the headers and static libraries of LLVM 19 or later. To use one that is not on the PATH, "
                   "set -DLLVM_CONFIG=PATH/llvm-config, for pip in the variable CMAKE_ARGS.")
endif()

find_program(LLD ld.lld)
if(NOT LLD)
    list(APPEND missing_packages lld)
endif()

require_header(zlib.h zlib1g-dev)
require_header(zstd.h libzstd-dev)
require_header(xxhash.h libxxhash-dev)
require_header(png.h libpng-dev)
require_header(jpeglib.h libjpeg-dev)
require_header(libexif/exif-data.h libexif-dev)
require_header(nettle/sha2.h nettle-dev)
require_header(sndfile.h libsndfile1-dev)
if(SKBUILD)
    require_header(dlpack/dlpack.h libdlpack-dev)
    require_header(Python.h python3-dev ${Python_INCLUDE_DIR})
endif()

if(missing_packages)
    list(JOIN missing_packages " " names)
    message(FATAL_ERROR "isobit cannot be built until these Debian or Ubuntu packages, or their equivalents, are here:\n"
                        "    sudo apt-get install ${names}\n" ${about_llvm})
endif()
