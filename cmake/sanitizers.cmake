# A build with clang's sanitizers.

set(SANITIZERS "" CACHE STRING "What to pass to clang's -fsanitize=, such as address,undefined or thread")
if(NOT SANITIZERS)
    return()
endif()

add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=${SANITIZERS})
# An empty list is often NULL, and its end NULL + 0, which gcc and clang define and this check alone refuses.
add_compile_options(-fno-sanitize=pointer-overflow)
add_link_options(-fsanitize=${SANITIZERS})
if(SANITIZERS MATCHES address)
    add_compile_definitions(ISOBIT_SEPARATE_BLOCKS)
    # All that libFuzzer needs, and cheap enough for the tests to share its build.
    add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()
# These call generated code, before which there is no signature to check.
set_source_files_properties(src/backend/cpu/cpu.c tests/unit/cpu_jit.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
