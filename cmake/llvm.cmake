# The target `llvm`: LLVM and all that it needs as static libraries, so that what we build runs where there is no LLVM.

function(is_recent_llvm accepted candidate)
    execute_process(COMMAND ${candidate} --version OUTPUT_VARIABLE version)
    if(NOT version VERSION_GREATER_EQUAL 19)
        set(${accepted} FALSE PARENT_SCOPE)
    endif()
endfunction()

find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config
             VALIDATOR is_recent_llvm)
if(NOT LLVM_CONFIG)
    message(FATAL_ERROR "isobit needs LLVM 19 or later. Install it, or name it with -DLLVM_CONFIG=PATH/llvm-config.")
endif()

function(ask_llvm answer)
    execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE words COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(words UNIX_COMMAND "${words}")
    set(${answer} ${words} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_includes --includedir)
ask_llvm(llvm_libraries --link-static --libfiles native orcjit passes)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)

add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(llvm INTERFACE ${llvm_libraries} ${ZLIB_LIBRARY} ${ZSTD_LIBRARY} -l:libstdc++.a)
