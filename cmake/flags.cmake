# How all of takt's own C is compiled.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wundef -Wvla
                    -ffunction-sections -fdata-sections -fno-plt)
# A project that fetches takt may have chosen no kind of build.
add_compile_options($<$<CONFIG:>:-O2>)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
# Every profiled process loads these objects, and each further segment costs it a mapping and a
# page fault. This is the usual layout on all but x86.
add_link_options(LINKER:-z,noseparate-code)
# From Skylake to Cascade Lake, code is decoded slowly if a jump touches a 32-byte boundary, which
# makes the hot paths a tenth dearer. gcc and clang spell the cure differently.
include(CheckCCompilerFlag)
check_c_compiler_flag(-Wa,-mbranches-within-32B-boundaries TAKT_ASSEMBLER_PADS_JUMPS)
if(TAKT_ASSEMBLER_PADS_JUMPS)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wa,-mbranches-within-32B-boundaries>)
elseif(CMAKE_C_COMPILER_ID MATCHES Clang AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  check_c_compiler_flag(-mbranches-within-32B-boundaries TAKT_COMPILER_PADS_JUMPS)
  if(TAKT_COMPILER_PADS_JUMPS)
    add_compile_options($<$<COMPILE_LANGUAGE:C>:-mbranches-within-32B-boundaries>)
  endif()
endif()
if(TAKT_WERROR)
  add_compile_options(-Werror)
endif()
if(TAKT_SANITIZE)
  add_compile_options(-g1 -Og -fsanitize=${TAKT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TAKT_SANITIZE})
endif()
